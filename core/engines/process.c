#include "core/engines/process.h"

#include "app/engine/protocol.h"
#include "qs-build-config.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <glib/gi18n-lib.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define KEPT_WORDS_BYTES 2000
#define GRACE_MS 1000
#define SOCKET_BUFFER_BYTES (1 << 20)

struct QsProcess {
  GPid pid; /* 0 once it has ended */
  int exit_code;
  /* Its input and output. A socket, because a write to that need not raise SIGPIPE. */
  int socket;
  gboolean has_spoken;

  /* A thread reads its standard error, so that it never waits for us. */
  GThread *listener;
  GCancellable *stop_listening;
  int words_fd;
  GString *words;
};

/* Returns: (nullable) (transfer full): the first of two paths, from our program's folder, that
 * exists */
static char *
find_near_program(const char *installed, const char *built)
{
  const char *const paths[] = {installed, built};
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = program ? g_path_get_dirname(program) : NULL;

  for (gsize i = 0; folder && i < G_N_ELEMENTS(paths); i++) {
    g_autofree char *path = g_canonicalize_filename(paths[i], folder);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&path);
  }
  return NULL;
}

char *
qs_process_dup_sources_folder(void)
{
  char *folder = find_near_program("../share/quantscope/engine", "../../../app/engine");

  return folder ? folder : g_strdup(QS_PKGDATADIR "/engine");
}

/* An empty or relative entry would mean the current folder. @last: (nullable) */
static char **
keep_absolute_entries(char **environment, const char *name, const char *fallback, const char *last)
{
  const char *value = g_environ_getenv(environment, name);
  g_auto(GStrv) entries = g_strsplit(value ? value : fallback, ":", -1);
  g_autoptr(GString) kept = g_string_new(NULL);

  for (char **entry = entries; *entry; entry++)
    if (g_path_is_absolute(*entry))
      g_string_append_printf(kept, ":%s", *entry);
  if (last)
    g_string_append_printf(kept, ":%s", last);
  return kept->len > 0 ? g_environ_setenv(environment, name, kept->str + 1, TRUE)
                       : g_environ_unsetenv(environment, name);
}

/* @program: (nullable) */
static char **
make_environment(const char *program)
{
  g_autofree char *folder = program ? g_path_get_dirname(program) : NULL;

  return keep_absolute_entries(
      keep_absolute_entries(g_get_environ(), "PATH", "/usr/bin:/bin", folder), "LD_LIBRARY_PATH",
      "", NULL);
}

static char **
make_command(const char *via, const char *program, GError **error)
{
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_autoptr(GError) cause = NULL;
  g_auto(GStrv) words = NULL;
  int n_words = 0;

  if (!via && !program)
    return QS_FAIL_NULL(error, QS_ERROR_ENGINE, _("“%s” is not installed beside this program."),
                        QS_ENGINE_PROGRAM);
  if (via && !g_shell_parse_argv(via, &n_words, &words, &cause))
    return QS_FAIL_NULL(error, QS_ERROR_ENGINE, _("“%s” is not a command: %s"), via,
                        cause->message);
  if (via)
    g_strv_builder_addv(command, (const char **)words);
  if (!via || !g_str_has_suffix(words[n_words - 1], QS_ENGINE_PROGRAM))
    g_strv_builder_add(command, via ? QS_ENGINE_PROGRAM : program);
  return g_strv_builder_end(command);
}

/* Ctrl+C is for us. A command stays in our process group, so that it can ask for a password. */
static void
set_up_child(gpointer is_command)
{
  sigset_t none;

  if (is_command)
    signal(SIGINT, SIG_IGN);
  else
    setpgid(0, 0);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

static gpointer
listen_to_words(gpointer data)
{
  QsProcess *process = data;
  struct pollfd watched[] = {{process->words_fd, POLLIN},
                             {g_cancellable_get_fd(process->stop_listening), POLLIN}};
  char chunk[65536];

  /* What it started may hold the pipe open for ever, so one last read has to do. */
  for (gboolean is_last = FALSE; !is_last;) {
    poll(watched, G_N_ELEMENTS(watched), -1);
    is_last = g_cancellable_is_cancelled(process->stop_listening);

    gssize size = read(process->words_fd, chunk, sizeof chunk);
    is_last |= size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    for (gssize i = MAX(size - KEPT_WORDS_BYTES, 0); i < size; i++)
      g_string_append_c(process->words, chunk[i] ? chunk[i] : ' ');
    if (process->words->len > KEPT_WORDS_BYTES)
      g_string_erase(process->words, 0, (gssize)(process->words->len - KEPT_WORDS_BYTES));
  }
  g_cancellable_release_fd(process->stop_listening);
  return NULL;
}

QsProcess *
qs_process_start(const char *via, GError **error)
{
  g_autofree char *program =
      find_near_program(QS_ENGINE_PROGRAM, "../../app/engine/" QS_ENGINE_PROGRAM);
  g_auto(GStrv) command = make_command(via, program, error);
  g_auto(GStrv) environment = make_environment(program);
  g_autoptr(GError) cause = NULL;
  QsProcess process = {0};
  int ends[2];

  if (!command)
    return NULL;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return QS_FAIL_NULL(error, QS_ERROR_ENGINE, _("Cannot start “%s”: %s"), command[0],
                        g_strerror(errno));
  for (gsize i = 0; i < G_N_ELEMENTS(ends); i++)
    setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));

  g_spawn_async_with_pipes_and_fds(
      NULL, (const char *const *)command, (const char *const *)environment,
      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_CLOEXEC_PIPES,
      set_up_child, (gpointer)via, ends[1], ends[1], -1, NULL, NULL, 0, &process.pid, NULL, NULL,
      &process.words_fd, &cause);
  close(ends[1]);
  if (cause) {
    close(ends[0]);
    return QS_FAIL_NULL(error, QS_ERROR_ENGINE, _("Cannot start “%s”: %s"), command[0],
                        cause->message);
  }

  QsProcess *started = g_memdup2(&process, sizeof process);
  g_unix_set_fd_nonblocking(started->words_fd, TRUE, NULL);
  started->socket = ends[0];
  started->words = g_string_new(NULL);
  started->stop_listening = g_cancellable_new();
  started->listener = g_thread_new("engine", listen_to_words, started);
  return started;
}

static gboolean
wait_for_exit(QsProcess *process, int limit_ms)
{
  gint64 deadline = g_get_monotonic_time() + limit_ms * G_TIME_SPAN_MILLISECOND;
  int status = 0;

  while (waitpid(process->pid, &status, WNOHANG) == 0) {
    if (g_get_monotonic_time() >= deadline)
      return FALSE;
    g_usleep(500);
  }
  process->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return TRUE;
}

static void
stop(QsProcess *process)
{
  if (!process->pid)
    return;
  /* The hang-up reaches an engine on another machine too, which then clears up. */
  shutdown(process->socket, SHUT_RDWR);
  close(process->socket);
  if (!wait_for_exit(process, process->has_spoken ? GRACE_MS : GRACE_MS / 5)) {
    kill(process->pid, SIGTERM);
    if (!wait_for_exit(process, GRACE_MS / 2)) {
      kill(process->pid, SIGKILL);
      wait_for_exit(process, GRACE_MS / 2);
    }
  }
  process->pid = 0;
  g_cancellable_cancel(process->stop_listening);
  g_thread_join(process->listener);
  close(process->words_fd);
}

int
qs_process_stop(QsProcess *process, char **words)
{
  stop(process);
  *words = g_strdup(process->words->str);
  return process->exit_code;
}

void
qs_process_free(QsProcess *process)
{
  stop(process);
  g_object_unref(process->stop_listening);
  g_string_free(process->words, TRUE);
  g_free(process);
}

static gboolean
wait_until_ready(const QsProcess *process, short event, guint timeout_s, const QsJob *job,
                 GError **error)
{
  GCancellable *cancellable = job ? job->cancellable : NULL;
  struct pollfd watched[] = {{process->socket, event}, {g_cancellable_get_fd(cancellable), POLLIN}};
  int n_ready = poll(watched, G_N_ELEMENTS(watched), (int)MIN(timeout_s, G_MAXINT / 1000) * 1000);

  g_cancellable_release_fd(cancellable);
  if (n_ready == 0)
    g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, g_strerror(ETIMEDOUT));
  return n_ready != 0;
}

static gboolean
transfer(QsProcess *process, guint8 *data, gsize size, short event, guint timeout_s,
         const QsJob *job, GError **error)
{
  while (size > 0) {
    if (!qs_job_check(job, error))
      return FALSE;

    gssize done = event == POLLIN ? recv(process->socket, data, size, MSG_DONTWAIT)
                                  : send(process->socket, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (done > 0) {
      data += done;
      size -= (gsize)done;
      process->has_spoken = TRUE;
    } else if (done == 0 || (errno != EAGAIN && errno != EINTR)) {
      g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_CLOSED, g_strerror(EPIPE));
      return FALSE;
    } else if (!wait_until_ready(process, event, timeout_s, job, error)) {
      return FALSE;
    }
  }
  return TRUE;
}

gboolean
qs_process_write(QsProcess *process, const void *data, gsize size, guint timeout_s,
                 const QsJob *job, GError **error)
{
  return transfer(process, (guint8 *)data, size, POLLOUT, timeout_s, job, error);
}

gboolean
qs_process_read(QsProcess *process, void *data, gsize size, guint timeout_s, const QsJob *job,
                GError **error)
{
  return transfer(process, data, size, POLLIN, timeout_s, job, error);
}
