#include "app/cli/progress.h"

#include "app/cli/terminal.h"
#include "core/graph/text.h"

#include <glib/gi18n-lib.h>
#include <signal.h>
#include <unistd.h>

#define INTERVAL_US (G_USEC_PER_SEC / 10)
#define PERCENT_WIDTH 5
#define LEAST_SECONDS 2
#define LEAST_FRACTION 0.02

static QsJob job;
static sigset_t watched;
static int received;
static gint64 last_shown;
static gint64 started;
static double last_fraction;

/* Returns: (transfer full): empty until the pace is known */
static char *
format_time_left(double fraction, gint64 now)
{
  /* A command's calls each count from 0. */
  if (fraction < last_fraction / 2 || started == 0)
    started = now;
  last_fraction = fraction;

  double spent = (double)(now - started) / G_USEC_PER_SEC;
  if (spent < LEAST_SECONDS || fraction < LEAST_FRACTION || fraction >= 1)
    return g_strdup("");

  guint left = (guint)(spent * (1 - fraction) / fraction) + 1;
  return g_strdup_printf(_(", %u:%02u left"), left / 60, left % 60);
}

static void
show_progress(double fraction, const char *stage, gpointer user_data)
{
  gint64 now = g_get_monotonic_time();
  if (now - last_shown < INTERVAL_US)
    return;

  g_autofree char *printable = qs_text_printable(stage ? stage : "");
  g_autofree char *left = format_time_left(fraction, now);
  /* A line that wraps cannot be erased. */
  guint width = MAX(qs_terminal_width(STDERR_FILENO), QS_LEAST_TERMINAL_WIDTH) - 1;
  g_autofree char *text =
      qs_text_shorten(printable, width - PERCENT_WIDTH - MIN(qs_text_width(left), width / 2));
  qs_print_status("%3.0f%% %s%s", 100 * CLAMP(fraction, 0, 1), text, left);
  last_shown = now;
}

static void
end_by_signal(int number)
{
  pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
  raise(number);
}

/* The first signal lets the work stop and remove its temporary files; a second one does not. */
static gpointer
watch_signals(gpointer unused)
{
  int number = 0;
  sigwait(&watched, &number);
  g_atomic_int_set(&received, number);
  g_cancellable_cancel(job.cancellable);
  sigwait(&watched, &number);
  end_by_signal(number);
  return NULL;
}

const QsJob *
qs_progress_start(void)
{
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

  sigemptyset(&watched);
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
    struct sigaction action;
    if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&watched, numbers[i]);
  }
  pthread_sigmask(SIG_BLOCK, &watched, NULL);

  job.cancellable = g_cancellable_new();
  if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
    job.progress = show_progress;
  last_shown = g_get_monotonic_time();
  g_thread_unref(g_thread_new("signals", watch_signals, NULL));
  return &job;
}

void
qs_progress_exit_if_cancelled(void)
{
  int number = g_atomic_int_get(&received);
  if (number != 0)
    end_by_signal(number);
}
