/* Finds the files that hold samples. */
#include "core/formats/npy.h"
#include "core/formats/source-file.h"
#include "core/graph/text.h"
#include "core/samples/samples-private.h"

#include <dirent.h>
#include <errno.h>
#include <glib/gi18n-lib.h>

#define MAX_NAMED_FILES 6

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

/* Returns: (transfer full): the paths in @folder that are not hidden, with 2 before 10 */
static GPtrArray *
list_folder(const char *folder, GError **error)
{
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, NULL, versionsort);
  if (count < 0) {
    qs_fail_to_read(folder, errno, error);
    return NULL;
  }

  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (*name != '.' && !g_str_equal(name, "__MACOSX"))
      g_ptr_array_add(paths,
                      g_strconcat(folder, g_str_has_suffix(folder, "/") ? "" : "/", name, NULL));
    free(entries[i]);
  }
  free(entries);
  return paths;
}

/* Paths of what may be samples. */
typedef struct {
  GPtrArray *arrays; /* files and test_data_set folders */
  GPtrArray *images;
  GPtrArray *others;   /* with the folders that were not entered */
  GHashTable *visited; /* the real paths of folders, since links can form a loop */
} Found;

static gboolean
holds_labels(const QsSamples *samples, const char *path)
{
  return g_str_has_suffix(path, "labels" QS_NPY_SUFFIX) && !is_feed_name(samples, "labels");
}

/* Returns: with its dot, or an empty string */
static const char *
suffix_of(const char *path)
{
  const char *dot = strrchr(path, '.');
  return dot && !strchr(dot, G_DIR_SEPARATOR) ? dot : "";
}

/* Another suffix is believed: a backup or a camera's raw file starts like an image too. */
static gboolean
is_image(const char *path)
{
  return (qs_is_image_name(path) && !g_file_test(path, G_FILE_TEST_IS_DIR)) ||
         (!*suffix_of(path) && qs_starts_like_image(path));
}

/* @depth: how many levels of subfolders to enter */
static gboolean
search(const QsSamples *samples, const char *folder, guint depth, Found *found, GError **error)
{
  char *real = realpath(folder, NULL);
  if (real && !g_hash_table_add(found->visited, real))
    return TRUE;

  g_autoptr(GPtrArray) paths = list_folder(folder, error);
  for (guint i = 0; paths && i < paths->len; i++) {
    const char *path = g_ptr_array_index(paths, i);
    if (holds_labels(samples, path))
      continue;
    if (is_image(path))
      g_ptr_array_add(found->images, g_strdup(path));
    else if (qs_is_array_name(path) || is_test_data_set(path))
      g_ptr_array_add(found->arrays, g_strdup(path));
    else if (depth == 0 || !g_file_test(path, G_FILE_TEST_IS_DIR))
      g_ptr_array_add(found->others, g_strdup(path));
    else if (!search(samples, path, depth - 1, found, error))
      return FALSE;
  }
  return paths != NULL;
}

static gboolean
add_images(QsSamples *samples, const char *const *paths, guint count, GError **error)
{
  if (samples->feeds->len != 1) {
    g_set_error(
        error, QS_ERROR, QS_ERROR_DATA,
        _("The model has %u inputs, so it cannot be fed the images of “%s”. Give it an .npz "
          "with an array for each."),
        samples->feeds->len, samples->path);
    return FALSE;
  }

  const QsFeed *feed = qs_samples_feed(samples, 0);
  if (!qs_image_recipe_init(&samples->recipe, feed->name, &feed->type, &samples->options, error)) {
    g_prefix_error(error, _("Cannot use the images of “%s”. "), samples->path);
    return FALSE;
  }
  for (guint i = 0; i < count; i++)
    samples->count += qs_samples_begin_set(samples, paths[i])->count;
  samples->reading = qs_image_recipe_describe(&samples->recipe);
  samples->stacked = samples->recipe.rank < 4;
  return TRUE;
}

static gboolean
add_arrays(QsSamples *samples, const GPtrArray *paths, GError **error)
{
  for (guint i = 0; i < paths->len; i++) {
    const char *path = g_ptr_array_index(paths, i);
    if (!(qs_is_array_name(path) ? add_file : add_test_data_set)(samples, path, error))
      return FALSE;
  }
  return TRUE;
}

/* Of many, it names one for each suffix, so that a thousand labels cannot hide a photo. */
static void
report_left_out(QsSamples *samples, const GPtrArray *paths)
{
  g_autoptr(GHashTable) suffixes = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GPtrArray) named = g_ptr_array_new();
  g_autoptr(GString) names = g_string_new(NULL);

  for (guint i = 0; i < paths->len; i++)
    if (g_hash_table_add(suffixes, (gpointer)suffix_of(paths->pdata[i])) ||
        paths->len <= MAX_NAMED_FILES)
      g_ptr_array_add(named, paths->pdata[i]);
  for (guint i = 0; i < MIN(named->len, MAX_NAMED_FILES); i++) {
    const char *inside = (const char *)named->pdata[i] + strlen(samples->path);
    g_autofree char *name = qs_text_printable(inside + (*inside == G_DIR_SEPARATOR));
    g_string_append_printf(names, "%s“%s”", i > 0 ? ", " : "", name);
  }
  if (paths->len > MAX_NAMED_FILES)
    g_string_append(names, ", …");

  g_autofree char *reading = g_steal_pointer(&samples->reading);
  g_autofree char *sentence = g_strdup_printf(
      g_dngettext(GETTEXT_PACKAGE, "%u entry of the folder is not a sample, and was left out: %s.",
                  "%u entries of the folder are not samples, and were left out: %s.", paths->len),
      paths->len, names->str);
  samples->reading = g_strjoin(" ", sentence, reading, NULL);
}

/* Arrays in the folder itself come first; without them, subfolders count too. */
static gboolean
add_folder(QsSamples *samples, GError **error)
{
  g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
  Found found = {arrays, images, others, visited};
  gboolean takes_images = FALSE;

  if (!search(samples, samples->path, 0, &found, error))
    return FALSE;
  if (arrays->len == 0) {
    g_ptr_array_set_size(images, 0);
    g_ptr_array_set_size(others, 0);
    g_hash_table_remove_all(visited);
    if (!search(samples, samples->path, QS_MAX_FOLDER_DEPTH, &found, error))
      return FALSE;
    takes_images = images->len > 0;
  }
  if (!takes_images && arrays->len == 0) {
    g_set_error(error, QS_ERROR, QS_ERROR_FILE,
                _("The folder “%s” has no .npz or .npy files, images or test_data_set folders."),
                samples->path);
    return FALSE;
  }
  if (takes_images ? !add_images(samples, (const char *const *)images->pdata, images->len, error)
                   : !add_arrays(samples, arrays, error))
    return FALSE;

  g_ptr_array_extend_and_steal(others,
                               takes_images ? g_steal_pointer(&arrays) : g_steal_pointer(&images));
  if (others->len > 0)
    report_left_out(samples, others);
  return TRUE;
}

gboolean
qs_samples_find_sets(QsSamples *samples, GError **error)
{
  const char *path = samples->path;

  if (samples->feeds->len == 0 && g_file_test(path, G_FILE_TEST_EXISTS)) {
    g_autoptr(GPtrArray) none = qs_array_list_new();
    return qs_samples_add_set(samples, path, none, error);
  }
  if (!g_file_test(path, G_FILE_TEST_IS_DIR))
    return (qs_is_image_name(path) && g_file_test(path, G_FILE_TEST_EXISTS)) ||
                   (!qs_is_array_name(path) && qs_starts_like_image(path))
               ? add_images(samples, &path, 1, error)
               : add_file(samples, path, error);
  if (is_test_data_set(path))
    return add_test_data_set(samples, path, error);
  return has_file_per_feed(samples) ? add_file_per_feed(samples, error)
                                    : add_folder(samples, error);
}
