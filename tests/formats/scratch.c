#include "tests/formats/scratch.h"

#include <ftw.h>
#include <stdio.h>

#define MAX_OPEN_FOLDERS 8

static char *current_folder;

static int
remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
  return remove(path);
}

static void
remove_folder(gpointer unused)
{
  g_assert_cmpint(nftw(current_folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS), ==,
                  0);
  g_clear_pointer(&current_folder, g_free);
}

const char *
scratch_folder(void)
{
  if (!current_folder) {
    current_folder = g_dir_make_tmp("quantscope-test-XXXXXX", NULL);
    g_assert_nonnull(current_folder);
    g_test_queue_destroy(remove_folder, NULL);
  }
  return current_folder;
}

const char *
scratch_path(const char *name)
{
  char *path = g_build_filename(scratch_folder(), name, NULL);
  g_autofree char *folder = g_path_get_dirname(path);
  g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
  g_test_queue_free(path);
  return path;
}

const char *
scratch_write(const char *name, const void *data, gssize length)
{
  const char *path = scratch_path(name);
  gsize size = length < 0 ? strlen(data) : (gsize)length;
  FILE *file = fopen(path, "w");
  g_assert_nonnull(file);
  g_assert_cmpuint(fwrite(data, 1, size, file), ==, size);
  g_assert_cmpint(fclose(file), ==, 0);
  return path;
}

GBytes *
read_file(const char *path)
{
  char *data = NULL;
  gsize length = 0;
  g_assert_true(g_file_get_contents(path, &data, &length, NULL));
  return g_bytes_new_take(data, length);
}

guint
scratch_count(void)
{
  g_autoptr(GDir) folder = g_dir_open(scratch_folder(), 0, NULL);
  guint count = 0;
  while (g_dir_read_name(folder))
    count++;
  return count;
}

void
expect_error(GError **error, QsError code, const char *pattern)
{
  if (!*error)
    g_error("No error, where “%s” was expected", pattern);
  if (!g_pattern_match_simple(pattern, (*error)->message))
    g_error("The error “%s” does not match “%s”", (*error)->message, pattern);
  g_assert_error(*error, QS_ERROR, (int)code);
  g_clear_error(error);
}
