#include "system.h"

#include "wire.h"

#include <poll.h>
#include <stdarg.h>

#define TENSOR_ALIGNMENT 64

static int requests = -1, answers = -1;
static uint64_t unread; /* of the current request */

static struct {
  char *data;
  size_t size, capacity;
} answer;

static QsFailure last_failure;
static char last_cause[8192];

void
die(const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  fputs(QS_ENGINE_PROGRAM ": ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  _exit(EXIT_FAILURE);
}

void *
allocate(size_t count, size_t size)
{
  void *memory = calloc(count ? count : 1, size);

  if (!memory)
    die("out of memory");
  return memory;
}

char *
format_text(const char *format, ...)
{
  va_list arguments;
  char *text = NULL;

  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0)
    die("out of memory");
  return text;
}

bool
fail(QsFailure failure, const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(last_cause, sizeof last_cause, format, arguments);
  va_end(arguments);
  last_failure = failure;
  return false;
}

void
wire_open(void)
{
  int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

  requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  if (nothing < 0 || requests < 0 || answers < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
      dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
    die("cannot use the standard streams: %s", strerror(errno));
  close(nothing);
  /* What a runtime prints before it crashes must get out. */
  setvbuf(stdout, NULL, _IONBF, 0);
}

/* Ends the process once the other side is gone. */
static void
transfer(int fd, char *data, size_t size, short direction)
{
  while (size > 0) {
    ssize_t done = direction == POLLIN ? read(fd, data, size) : write(fd, data, size);
    if (done > 0) {
      data += done;
      size -= (size_t)done;
    } else if (done < 0 && (errno == EAGAIN || errno == EINTR)) {
      poll(&(struct pollfd){fd, direction, 0}, 1, -1);
    } else {
      _exit(EXIT_SUCCESS);
    }
  }
}

static void
require(uint64_t count, size_t size)
{
  if (count > unread / size || count > SIZE_MAX / 2)
    die("a request is malformed");
}

static void
take(void *data, size_t size)
{
  require(size, 1);
  transfer(requests, data, size, POLLIN);
  unread -= size;
}

QsFrameType
wire_next_request(void)
{
  QsFrameHeader header;

  if (unread > 0)
    die("a request is malformed");
  transfer(requests, (char *)&header, sizeof header, POLLIN);
  if (memcmp(header.magic, QS_FRAME_MAGIC, sizeof header.magic) != 0 ||
      header.version != QS_PROTOCOL_VERSION)
    die("its input is not version %d of the protocol", QS_PROTOCOL_VERSION);
  unread = header.size;
  return header.type;
}

uint64_t
wire_take_number(void)
{
  uint64_t number = 0;

  take(&number, sizeof number);
  return number;
}

static size_t
take_count(size_t member_size)
{
  uint64_t count = wire_take_number();

  require(count, member_size);
  return (size_t)count;
}

char *
wire_take_text(void)
{
  size_t size = take_count(1);
  char *text = allocate(size + 1, 1);

  take(text, size);
  return text;
}

Texts
wire_take_texts(void)
{
  Texts list = {take_count(sizeof(uint64_t)), NULL};

  list.texts = allocate(list.count, sizeof *list.texts);
  for (size_t i = 0; i < list.count; i++)
    list.texts[i] = wire_take_text();
  return list;
}

void
texts_clear(Texts *list)
{
  for (size_t i = 0; i < list->count; i++)
    free(list->texts[i]);
  free(list->texts);
}

Tensor
wire_take_tensor(void)
{
  Tensor tensor = {.dtype = (int)wire_take_number()};

  tensor.rank = take_count(sizeof(uint64_t));
  if (tensor.rank > QS_FRAME_MAX_RANK)
    die("a request is malformed");
  take(tensor.dims, tensor.rank * sizeof *tensor.dims);
  tensor.n_bytes = take_count(1);
  if (posix_memalign(&tensor.data, TENSOR_ALIGNMENT, tensor.n_bytes + 1) != 0)
    die("out of memory");
  take(tensor.data, tensor.n_bytes);
  return tensor;
}

size_t
wire_take_rest(void *data, size_t size)
{
  size = size < unread ? size : (size_t)unread;
  take(data, size);
  return size;
}

static void
put(const void *data, size_t size)
{
  if (size == 0)
    return;
  if (size > answer.capacity - answer.size) {
    answer.capacity = answer.size + size + answer.size / 2 + 4096;
    answer.data = realloc(answer.data, answer.capacity);
    if (!answer.data)
      die("out of memory");
  }
  memcpy(answer.data + answer.size, data, size);
  answer.size += size;
}

void
wire_put_number(uint64_t number)
{
  put(&number, sizeof number);
}

void
wire_put_blob(const void *data, size_t size)
{
  wire_put_number(size);
  put(data, size);
}

void
wire_put_text(const char *text)
{
  wire_put_blob(text ? text : "", text ? strlen(text) + 1 : 1);
}

void
wire_put_tensor(const Tensor *tensor)
{
  wire_put_number((uint64_t)tensor->dtype);
  wire_put_number(tensor->rank);
  put(tensor->dims, tensor->rank * sizeof *tensor->dims);
  wire_put_blob(tensor->data, tensor->n_bytes);
}

void
wire_put_file(const char *path)
{
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  size_t start = answer.size;
  uint64_t size = 0;
  char chunk[65536];

  wire_put_number(0);
  if (fd < 0)
    return;
  for (ssize_t got; (got = read(fd, chunk, sizeof chunk)) > 0; size += (uint64_t)got)
    put(chunk, (size_t)got);
  memcpy(answer.data + start, &size, sizeof size);
  close(fd);
  unlink(path);
}

static void
send_header(QsFrameType type, uint64_t size)
{
  QsFrameHeader header = {.version = QS_PROTOCOL_VERSION, .type = type, .size = size};

  memcpy(header.magic, QS_FRAME_MAGIC, sizeof header.magic);
  transfer(answers, (char *)&header, sizeof header, POLLOUT);
}

void
wire_send(QsFrameType type)
{
  send_header(type, answer.size);
  transfer(answers, answer.data, answer.size, POLLOUT);
  answer.size = 0;
}

void
wire_send_busy(void)
{
  send_header(QS_FRAME_BUSY, 0);
}

void
wire_send_failure(void)
{
  answer.size = 0;
  wire_put_number(last_failure);
  wire_put_text(last_cause);
  wire_send(QS_FRAME_FAILURE);
}
