/* Finds the files that hold samples. */
#include "core/formats/npy.h"
#include "core/formats/samples-private.h"
#include "core/formats/source-file.h"

#include <dirent.h>
#include <errno.h>
#include <glib/gi18n-lib.h>

static char *
tensor_path(const char *folder, guint index)
{
  g_autofree char *name = g_strdup_printf("input_%u.pb", index);
  return g_build_filename(folder, name, NULL);
}

static gboolean
is_test_data_set(const char *path)
{
  g_autofree char *first = tensor_path(path, 0);
  return g_file_test(first, G_FILE_TEST_EXISTS);
}

static void
name_last(GPtrArray *arrays, const char *name)
{
  QsArray *array = g_ptr_array_index(arrays, arrays->len - 1);
  g_free(array->name);
  array->name = g_strdup(name);
}

static gboolean
is_feed_name(const QsSamples *samples, const char *name)
{
  for (guint i = 0; i < samples->feeds->len; i++)
    if (g_str_equal(qs_samples_feed(samples, i)->name, name))
      return TRUE;
  return FALSE;
}

/* A tensor without the name of an input goes by its number. */
static gboolean
add_test_data_set(QsSamples *samples, const char *folder, GError **error)
{
  g_autoptr(GPtrArray) arrays = qs_array_list_new();

  for (guint i = 0;; i++) {
    g_autofree char *path = tensor_path(folder, i);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
      return qs_samples_add_set(samples, folder, arrays, error);
    if (!qs_array_list(path, arrays, error))
      return FALSE;

    const QsArray *array = g_ptr_array_index(arrays, arrays->len - 1);
    if (i < samples->feeds->len && !is_feed_name(samples, array->name))
      name_last(arrays, qs_samples_feed(samples, i)->name);
  }
}

static char *
feed_path(const QsSamples *samples, guint index)
{
  return g_strconcat(samples->path, G_DIR_SEPARATOR_S, qs_samples_feed(samples, index)->name,
                     QS_NPY_SUFFIX, NULL);
}

/* With one input, every file in the folder is samples, whatever its name. */
static gboolean
has_file_per_feed(const QsSamples *samples)
{
  for (guint i = 0; i < samples->feeds->len; i++) {
    g_autofree char *path = feed_path(samples, i);
    if (strchr(qs_samples_feed(samples, i)->name, G_DIR_SEPARATOR) ||
        !g_file_test(path, G_FILE_TEST_EXISTS))
      return FALSE;
  }
  return samples->feeds->len > 1;
}

static gboolean
add_file_per_feed(QsSamples *samples, GError **error)
{
  g_autoptr(GPtrArray) arrays = qs_array_list_new();
  for (guint i = 0; i < samples->feeds->len; i++) {
    g_autofree char *path = feed_path(samples, i);
    if (!qs_array_list(path, arrays, error))
      return FALSE;
    name_last(arrays, qs_samples_feed(samples, i)->name);
  }
  return qs_samples_add_set(samples, samples->path, arrays, error);
}

static gboolean
add_file(QsSamples *samples, const char *path, GError **error)
{
  g_autoptr(GPtrArray) arrays = qs_array_list_new();
  return qs_array_list(path, arrays, error) && qs_samples_add_set(samples, path, arrays, error);
}

static gboolean
add_entry(QsSamples *samples, const char *name, GError **error)
{
  g_autofree char *path = g_build_filename(samples->path, name, NULL);
  g_autofree char *lower = g_ascii_strdown(name, -1);

  if (*name == '.')
    return TRUE;
  if (is_test_data_set(path))
    return add_test_data_set(samples, path, error);
  if (g_str_has_suffix(lower, QS_NPY_SUFFIX) || g_str_has_suffix(lower, ".npz"))
    return add_file(samples, path, error);
  return TRUE;
}

static gboolean
add_folder(QsSamples *samples, GError **error)
{
  struct dirent **entries = NULL;
  /* This order has 2 before 10, in every locale. */
  int count = scandir(samples->path, &entries, NULL, versionsort);
  if (count < 0)
    return qs_fail_to_read(samples->path, errno, error);

  gboolean ok = TRUE;
  for (int i = 0; i < count; i++) {
    ok = ok && add_entry(samples, entries[i]->d_name, error);
    free(entries[i]);
  }
  free(entries);

  if (ok && samples->count == 0)
    g_set_error(error, QS_ERROR, QS_ERROR_FILE,
                _("The folder “%s” has no .npz or .npy files and no test_data_set folders."),
                samples->path);
  return ok && samples->count > 0;
}

gboolean
qs_samples_find_sets(QsSamples *samples, GError **error)
{
  if (!g_file_test(samples->path, G_FILE_TEST_IS_DIR))
    return add_file(samples, samples->path, error);
  if (is_test_data_set(samples->path))
    return add_test_data_set(samples, samples->path, error);
  return has_file_per_feed(samples) ? add_file_per_feed(samples, error)
                                    : add_folder(samples, error);
}
