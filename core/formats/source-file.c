#include "core/formats/source-file.h"

#include "core/graph/counted.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n-lib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ZIP_NAME_OFFSET 30

struct QsSourceFile {
  char *path;
  int fd; /* -1 once released */
  struct stat opened;
};

gboolean
qs_fail_to_read(const char *path, int code, GError **error)
{
  if (code == ENOENT)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” does not exist."), path);
  return QS_FAIL(error, QS_ERROR_FILE, _("Cannot read “%s”: %s."), path, g_strerror(code));
}

gboolean
qs_fail_as_changed(const char *path, GError **error)
{
  return QS_FAIL(error, QS_ERROR_FILE, _("“%s” has changed since it was opened. Open it again."),
                 path);
}

char *
qs_describe_excess(guint64 max_bytes)
{
  g_autofree char *limit = g_format_size_full(max_bytes, G_FORMAT_SIZE_IEC_UNITS);
  return g_strdup_printf(_("too large; the limit is %s"), limit);
}

static int
open_path(const char *path)
{
  /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
  return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

QsSourceFile *
qs_source_file_open(const char *path, GError **error)
{
  g_autoptr(QsSourceFile) file = g_atomic_rc_box_new0(QsSourceFile);
  file->path = g_strdup(path);
  file->fd = open_path(path);

  if (file->fd < 0 || fstat(file->fd, &file->opened) != 0) {
    qs_fail_to_read(path, errno, error);
    return NULL;
  }
  if (S_ISDIR(file->opened.st_mode))
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("“%s” is a folder, not a file."), path);
  if (!S_ISREG(file->opened.st_mode))
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("“%s” is a pipe or device, not a file."), path);
  return g_steal_pointer(&file);
}

void
qs_source_file_release(QsSourceFile *file)
{
  if (file->fd >= 0)
    close(file->fd);
  file->fd = -1;
}

static void
clear_file(QsSourceFile *file)
{
  qs_source_file_release(file);
  g_free(file->path);
}

QS_DEFINE_COUNTED(QsSourceFile, qs_source_file, clear_file)

const char *
qs_source_file_path(const QsSourceFile *file)
{
  return file->path;
}

guint64
qs_source_file_size(const QsSourceFile *file)
{
  return file->opened.st_size;
}

static gboolean
is_unchanged(const QsSourceFile *file, int fd)
{
  struct stat now;
  return fstat(fd, &now) == 0 && now.st_ino == file->opened.st_ino &&
         now.st_size == file->opened.st_size && now.st_mtim.tv_sec == file->opened.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == file->opened.st_mtim.tv_nsec;
}

gboolean
qs_source_file_is_replaced(const QsSourceFile *file)
{
  struct stat now;
  return stat(file->path, &now) == 0 && now.st_ino != file->opened.st_ino;
}

static gboolean
read_from(const QsSourceFile *file, int fd, guint64 offset, guint8 *data, gsize length,
          GError **error)
{
  gsize done = 0;
  while (done < length) {
    ssize_t got = pread(fd, data + done, length - done, (off_t)(offset + done));
    if (got == 0)
      break;
    if (got > 0)
      done += got;
    else if (errno != EINTR)
      return qs_fail_to_read(file->path, errno, error);
  }

  /* Checked afterwards, so that a change during the read counts too. */
  if (!is_unchanged(file, fd))
    return qs_fail_as_changed(file->path, error);
  return done == length || QS_FAIL(error, QS_ERROR_FILE, _("“%s” is truncated."), file->path);
}

gboolean
qs_source_file_read(const QsSourceFile *file, guint64 offset, void *data, gsize length,
                    GError **error)
{
  if (file->fd >= 0)
    return read_from(file, file->fd, offset, data, length, error);

  int fd = open_path(file->path);
  if (fd < 0)
    return qs_fail_to_read(file->path, errno, error);
  gboolean ok = read_from(file, fd, offset, data, length, error);
  close(fd);
  return ok;
}

const char *
qs_source_file_guess_kind(const QsSourceFile *file)
{
  static const struct {
    guint offset;
    const char *magic;
    const char *kind;
    const char *member; /* (nullable): the first one of a zip archive */
  } signatures[] = {
      {0, "version https://git-lfs", N_("a Git LFS pointer; “git lfs pull” fetches the real file")},
      {0, "<!doctype", N_("a web page; download the raw file instead")},
      {0, "<html", N_("a web page; download the raw file instead")},
      {0, "<?xml", N_("an XML document")},
      {0, "PK\3\4", N_("a Keras model"), "metadata.json"},
      {0, "PK\3\4", N_("a zip archive, such as a PyTorch checkpoint or an .npz")},
      {0, "\x80\2", N_("a Python pickle, such as a PyTorch checkpoint")},
      {0, "\x80\4", N_("a Python pickle, such as a PyTorch checkpoint")},
      {0, "\x1f\x8b", N_("a gzip archive; unpack it first")},
      {0, "\x89HDF", N_("an HDF5 file, such as a Keras model")},
      {0, "\x93NUMPY", N_("a NumPy array")},
      {0, "\x89PNG", N_("an image")},
      {0, "\xff\xd8\xff", N_("an image")},
      {0, "GGUF", N_("a GGUF model")},
      {4, "TFL3", N_("a TFLite model")},
      {4, "ORTM", N_("a model in ONNX Runtime’s own .ort format")},
      {8, "{\"", N_("a safetensors file, which holds weights but no graph")},
  };
  char head[128] = {0};

  if (!qs_source_file_read(file, 0, head, MIN(sizeof head - 1, qs_source_file_size(file)), NULL))
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS(signatures); i++) {
    const char *start = head + signatures[i].offset;
    if (signatures[i].member && !g_str_has_prefix(head + ZIP_NAME_OFFSET, signatures[i].member))
      continue;
    if (signatures[i].magic[0] == '<')
      start += strspn(start, BYTE_ORDER_MARK " \t\r\n");
    if (g_ascii_strncasecmp(start, signatures[i].magic, strlen(signatures[i].magic)) == 0)
      return _(signatures[i].kind);
  }
  return NULL;
}
