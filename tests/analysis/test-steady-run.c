/* A plan that has run once runs again without allocating. */
#include "core/engines/runner.h"
#include "core/formats/onnx/onnx.h"
#include "tests/support/builder.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_uint n_allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
#ifdef __has_feature
#define HAS_FEATURE __has_feature
#else
#define HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || HAS_FEATURE(address_sanitizer)
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);

void
__sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
  n_allocations++;
}
#elif defined(__GLIBC__)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *
malloc(size_t size)
{
  n_allocations++;
  return __libc_malloc(size);
}

void *
calloc(size_t nmemb, size_t size)
{
  n_allocations++;
  return __libc_calloc(nmemb, size);
}

void *
realloc(void *ptr, size_t size)
{
  n_allocations++;
  return __libc_realloc(ptr, size);
}

int
posix_memalign(void **memptr, size_t alignment, size_t size)
{
  n_allocations++;
  *memptr = __libc_memalign(alignment, size);
  return *memptr ? 0 : ENOMEM;
}
#else
#define CANNOT_COUNT
#endif
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static void
assert_steady(const QsModel *model, const GPtrArray *feeds, const QsTarget *target, guint n_threads)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsRunner) runner =
      qs_runner_new(model, model->graph, &(QsTargetChoice){target}, n_threads, NULL, &error);
  g_assert_no_error(error);

  n_allocations = 0;
  g_assert_true(qs_runner_run(runner, feeds, NULL, NULL, &error));
  g_assert_cmpuint(n_allocations, >, 0);

  n_allocations = 0;
  g_assert_true(qs_plan_run(runner->plan, feeds, NULL, NULL, &error));
  g_assert_cmpuint(n_allocations, ==, 0);
}

static void
test_no_allocation(gconstpointer name)
{
#ifdef CANNOT_COUNT
  g_test_skip("this C library's allocations cannot be counted");
  return;
#endif
  const QsTarget *const targets[] = {&qs_target_unfused, &qs_target_ort_x64, &qs_target_builtin};
  g_autoptr(GError) error = NULL;
  g_autofree char *path = qs_test_example_path(name);
  g_autoptr(QsModel) model = qs_onnx_read(path, NULL, &error);
  g_assert_no_error(error);
  g_autoptr(QsSamples) samples = qs_samples_new_random(model->graph, 1, &error);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, &error);
  g_assert_no_error(error);

  for (guint i = 0; i < G_N_ELEMENTS(targets); i++)
    for (guint n_threads = 1; n_threads <= 2; n_threads++)
      assert_steady(model, feeds, targets[i], n_threads);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_data_func("/steady-run/float", "fashion.fp32.onnx", test_no_allocation);
  g_test_add_data_func("/steady-run/integer", "fashion.qdq-s8.onnx", test_no_allocation);
  return g_test_run();
}
