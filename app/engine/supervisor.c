#include "system.h"

#include "supervisor.h"
#include "wire.h"

#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define SIGNALLED 128

static int signal_pipe[2];

static void
note_signal(int number)
{
  int saved = errno;

  if (write(signal_pipe[1], &(char){(char)number}, 1) < 0)
    errno = saved;
}

/* One that our parent ignores stays so, as under nohup. */
static void
handle_signals(void (*handler)(int))
{
  static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};

  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_NOCLDSTOP | SA_RESTART};
    if (numbers[i] == SIGCHLD ||
        (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN))
      sigaction(numbers[i], &action, NULL);
  }
}

static char *
make_folder(void)
{
  const char *variable = getenv("TMPDIR");
  const char *const parents[] = {variable && *variable == '/' ? variable : "/tmp", "/tmp",
                                 "/var/tmp"};

  for (size_t i = 0; i < COUNT_OF(parents); i++) {
    char *folder = format_text("%s/" QS_ENGINE_PROGRAM "-XXXXXX", parents[i]);
    if (mkdtemp(folder))
      return folder;
    free(folder);
  }
  die("cannot make a folder in %s: %s", parents[0], strerror(errno));
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
  remove(path);
  return 0;
}

static void
become_worker(const char *folder, pid_t supervisor)
{
  handle_signals(SIG_DFL);
  close(signal_pipe[0]);
  close(signal_pipe[1]);
  /* What it starts is killed with it. */
  setpgid(0, 0);
  signal(SIGTTOU, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor)
    _exit(EXIT_FAILURE);
  /* A core file would be a copy of the model. */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (chdir(folder) != 0)
    die("cannot enter %s: %s", folder, strerror(errno));
  setenv("TMPDIR", folder, 1);
}

/* Returns the signal that came, or 0 for a hang-up. */
static int
wait_for_end(void)
{
  struct pollfd watched[] = {{signal_pipe[0], POLLIN, 0}, {STDIN_FILENO, POLLRDHUP, 0}};
  char number = 0;

  while (poll(watched, COUNT_OF(watched), -1) < 0 && errno == EINTR)
    continue;
  return watched[0].revents && read(signal_pipe[0], &number, 1) == 1 ? number : 0;
}

void
supervise(void)
{
  sigset_t none;

  if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
    die("cannot make a pipe: %s", strerror(errno));
  handle_signals(note_signal);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);

  char *folder = make_folder();
  pid_t supervisor = getpid(), worker = fork();
  if (worker < 0) {
    rmdir(folder);
    die("cannot start a process: %s", strerror(errno));
  }
  if (worker == 0) {
    become_worker(folder, supervisor);
    free(folder);
    return;
  }

  int cause = wait_for_end(), status = 0;
  kill(worker, SIGKILL);
  kill(-worker, SIGKILL);
  /* Twice, because a large worker may take longer to end than we are given. */
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  waitpid(worker, &status, 0);
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

  if (cause != SIGCHLD)
    _exit(cause ? SIGNALLED + cause : EXIT_SUCCESS);
  _exit(WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status));
}
