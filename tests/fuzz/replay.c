/* Stands in for libFuzzer: gives a target each file in a folder, then damaged copies of it. */
#include "tests/fuzz/fuzz.h"

#define COPIES_OF_EACH 300

static void
damage(GString *bytes, GRand *random)
{
  int at = g_rand_int_range(random, 0, (int)bytes->len);
  int from = g_rand_int_range(random, 0, (int)bytes->len);
  int length = g_rand_int_range(random, 1, 9);
  int kind = g_rand_int_range(random, 0, 4);

  if (kind == 0)
    bytes->str[at] = (char)g_rand_int(random);
  else if (kind == 1)
    bytes->str[at] = bytes->str[from];
  else if (kind == 2)
    g_string_insert_len(bytes, at, bytes->str + from, MIN(length, (int)bytes->len - from));
  else
    g_string_erase(bytes, at, MIN(length, (int)bytes->len - at));
}

static void
replay(gconstpointer path)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autofree char *seed = NULL;
  gsize size = 0;

  g_assert_true(g_file_get_contents(path, &seed, &size, NULL));
  for (guint copy = 0; copy <= COPIES_OF_EACH; copy++) {
    g_autoptr(GString) bytes = g_string_new_len(seed, (gssize)size);
    for (guint i = 0; copy > 0 && i <= copy % 3 && bytes->len > 0; i++)
      damage(bytes, random);
    LLVMFuzzerTestOneInput((const uint8_t *)bytes->str, bytes->len);
  }
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_assert_cmpint(argc, ==, 2);

  g_autoptr(GDir) folder = g_dir_open(argv[1], 0, NULL);
  g_assert_nonnull(folder);
  for (const char *name; (name = g_dir_read_name(folder));) {
    g_autofree char *test = g_strconcat("/replay/", name, NULL);
    g_test_add_data_func_full(test, g_build_filename(argv[1], name, NULL), replay, g_free);
  }
  return g_test_run();
}
