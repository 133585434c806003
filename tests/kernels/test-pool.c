#include "core/kernels/parallel.h"

#include <glib.h>
#include <stdatomic.h>

#define COUNT 1000
#define N_THREADS 8

typedef struct {
  guint visits[COUNT];
  atomic_bool is_busy[N_THREADS];
} Tally;

static void
visit(void *context, size_t begin, size_t end, size_t worker)
{
  Tally *tally = context;

  g_assert_false(atomic_exchange(&tally->is_busy[worker], TRUE));
  for (size_t i = begin; i < end; i++)
    tally->visits[i]++;
  tally->is_busy[worker] = FALSE;
}

static gpointer
run_many(gpointer threads)
{
  Tally tally = {0};

  for (guint round = 1; round <= 3000; round++) {
    qs_threads_run(threads, COUNT, 1 + round % 7, visit, &tally);
    for (guint i = 0; i < COUNT; i++)
      g_assert_cmpuint(tally.visits[i], ==, round);
  }
  return NULL;
}

static void
test_two_callers(void)
{
  QsThreads *threads = qs_threads_new(N_THREADS);
  GThread *other = g_thread_new("caller", run_many, threads);

  run_many(threads);
  g_thread_join(other);
  qs_threads_free(threads);
}

static void
wait_for_all(void *context, size_t worker)
{
  atomic_uint *arrived = context;

  *arrived |= 1u << worker;
  while (*arrived != (1u << N_THREADS) - 1)
    g_usleep(100);
}

/* It hangs if one does not. */
static void
test_sleepers_wake(void)
{
  QsThreads *threads = qs_threads_new(N_THREADS);

  for (int i = 0; i < 2; i++) {
    atomic_uint arrived = 0;
    qs_threads_share(threads, wait_for_all, &arrived);
    g_assert_cmphex(arrived, ==, 0xff);
    g_usleep(200 * G_TIME_SPAN_MILLISECOND);
  }
  qs_threads_free(threads);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/pool/two-callers", test_two_callers);
  g_test_add_func("/pool/sleepers-wake", test_sleepers_wake);
  return g_test_run();
}
