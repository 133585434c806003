#include "tests/kernels/fixture.h"

#include "core/kernels/sets.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  void *start;
  gsize size;
} Mapping;

static GArray *mappings;

void *
new_buffer(gsize count, gsize size)
{
  gsize page = (gsize)sysconf(_SC_PAGESIZE), n_bytes = count * size;
  gsize usable = qs_divide_up(n_bytes, page) * page;
  char *start =
      mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  g_assert_true(start != MAP_FAILED);
  g_assert_cmpint(mprotect(start + usable, page, PROT_NONE), ==, 0);
  if (!mappings)
    mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
  g_array_append_vals(mappings, &(Mapping){start, usable + page}, 1);
  return memset(start + usable - n_bytes, 0xff, n_bytes);
}

void
free_buffers(void)
{
  for (guint i = 0; mappings && i < mappings->len; i++)
    munmap(g_array_index(mappings, Mapping, i).start, g_array_index(mappings, Mapping, i).size);
  g_clear_pointer(&mappings, g_array_unref);
}

float *
random_floats(gsize count, double low, double high)
{
  float *x = new_buffer(count, sizeof *x);

  for (gsize i = 0; i < count; i++)
    x[i] = (float)g_test_rand_double_range(low, high);
  return x;
}

guint8 *
random_bytes(gsize count)
{
  static const guint8 ends[] = {0x00, 0x7f, 0x80, 0xff};
  guint8 *x = new_buffer(count, 1);

  for (gsize i = 0; i < count; i++) {
    guint32 bits = (guint32)g_test_rand_int();
    x[i] = (bits >> 8) % 3 ? (guint8)bits : ends[bits % 4];
  }
  return x;
}

int
byte_value(const void *bytes, gboolean is_signed, gsize index)
{
  int byte = ((const guint8 *)bytes)[index];

  return is_signed && byte > 127 ? byte - 256 : byte;
}

void
assert_close(double found, double expected, double tolerance, double floor)
{
  if (isnan(expected))
    g_assert_true(isnan(found));
  else if (isinf(expected) || tolerance == 0)
    g_assert_cmpfloat(found, ==, expected);
  else if (!(fabs(found - expected) <= tolerance * MAX(fabs(expected), floor)))
    g_error("Found %.9g, expected %.9g", found, expected);
}

typedef struct {
  KernelTest *test;
  QsKernels kernels;
} Case;

static void
run_case(gconstpointer data)
{
  const Case *c = data;

  c->test(&c->kernels);
  free_buffers();
}

static void
add_case(const char *name, const char *prefix, Case c)
{
  g_autofree char *path = g_strdup_printf("/kernels/%s%s/%s", prefix, c.kernels.name, name);

  g_test_add_data_func_full(path, g_memdup2(&c, sizeof c), run_case, g_free);
}

#ifdef HAVE_EMULATED_SETS
QsSetFunc qs_emulate_avx_vnni, qs_emulate_avx512, qs_emulate_avx512_vnni;
QsSetFunc qs_emulate_neon, qs_emulate_neon_dot;

/* They build on the scalar set, whose panels are as wide as those of AVX2. */
static void
add_emulated_cases(const char *name, KernelTest *test)
{
  static QsSetFunc *const families[][2] = {
      {qs_emulate_avx_vnni},
      {qs_emulate_avx512, qs_emulate_avx512_vnni},
      {qs_emulate_neon, qs_emulate_neon_dot},
  };

  for (gsize family = 0; family < G_N_ELEMENTS(families); family++) {
    Case c = {test, *qs_kernels_available(0)};
    for (gsize i = 0; i < 2 && families[family][i]; i++) {
      families[family][i](&c.kernels);
      add_case(name, "emulated-", c);
    }
  }
}
#else
static void
fail_in_ci(void)
{
  g_assert_null(g_getenv("CI"));
  g_test_skip("SIMDe is not installed");
}

static void
add_emulated_cases(const char *name, KernelTest *test)
{
  g_autofree char *path = g_strconcat("/kernels/emulated/", name, NULL);

  g_test_add_func(path, fail_in_ci);
}
#endif

void
add_kernel_test(const char *name, KernelTest *test)
{
  for (gsize i = 0; qs_kernels_available(i); i++)
    add_case(name, "", (Case){test, *qs_kernels_available(i)});
  add_emulated_cases(name, test);
}
