/* Finds the files that hold samples. */
#include "core/formats/npy.h"
#include "core/formats/source-file.h"
#include "core/graph/text.h"
#include "core/samples/samples-private.h"

#include <dirent.h>
#include <errno.h>
#include <glib/gi18n-lib.h>

#define MAX_NAMED_FILES 6

const QsSampleSource *const qs_sample_sources[] = {
    &qs_source_images, &qs_source_arrays, &qs_source_text,
    &qs_source_audio,  &qs_source_random, NULL,
};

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

/* What a folder holds. */
typedef struct {
  GPtrArray *paths;    /* with the folders that were not entered */
  GPtrArray *sources;  /* for each path, the one that takes it, or NULL */
  GHashTable *visited; /* the real paths of folders, since links can form a loop */
} Found;

/* Returns: (nullable) */
static const QsSampleSource *
find_source(const QsSamples *samples, const char *path)
{
  const QsSampleSource *const *row = qs_sample_sources;

  while (*row && !((*row)->takes_path && (*row)->takes(samples, path)))
    row++;
  return *row;
}

static gboolean
holds_labels(const QsSamples *samples, const char *path)
{
  return g_str_has_suffix(path, "labels" QS_NPY_SUFFIX) && !qs_samples_have_feed(samples, "labels");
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

    const QsSampleSource *source = find_source(samples, path);
    if (source || depth == 0 || !g_file_test(path, G_FILE_TEST_IS_DIR)) {
      g_ptr_array_add(found->paths, g_strdup(path));
      g_ptr_array_add(found->sources, (gpointer)source);
    } else if (!search(samples, path, depth - 1, found, error)) {
      return FALSE;
    }
  }
  return paths != NULL;
}

/* Of many, it names one for each suffix, so that a thousand labels cannot hide a photo. */
static void
report_left_out(QsSamples *samples, const GPtrArray *paths)
{
  g_autoptr(GHashTable) suffixes = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GPtrArray) named = g_ptr_array_new();
  g_autoptr(GString) names = g_string_new(NULL);

  for (guint i = 0; i < paths->len; i++)
    if (g_hash_table_add(suffixes, (gpointer)qs_path_suffix(paths->pdata[i])) ||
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

/* Sets the first source that has files in the folder: in the folder itself if that source rules it,
 * or else at any depth. */
static gboolean
choose_source(QsSamples *samples, Found *found, GError **error)
{
  for (int is_deep = FALSE; is_deep <= TRUE; is_deep++) {
    g_ptr_array_set_size(found->paths, 0);
    g_ptr_array_set_size(found->sources, 0);
    g_hash_table_remove_all(found->visited);
    if (!search(samples, samples->path, is_deep ? QS_MAX_FOLDER_DEPTH : 0, found, error))
      return FALSE;
    for (guint i = 0; (samples->source = qs_sample_sources[i]); i++)
      if ((is_deep || samples->source->rules_its_folder) &&
          g_ptr_array_find(found->sources, samples->source, NULL))
        return TRUE;
  }
  return QS_FAIL(
      error, QS_ERROR_FILE,
      _("The folder “%s” has no .npz or .npy files, images, sounds or test_data_set folders."),
      samples->path);
}

const QsSampleSource *
qs_samples_find_source(QsSamples *samples)
{
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) sources = g_ptr_array_new();
  g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);

  if (!(samples->source = find_source(samples, samples->path)))
    choose_source(samples, &(Found){paths, sources, visited}, NULL);
  return samples->source;
}

gboolean
qs_samples_find_sets(QsSamples *samples, const QsGraph *graph, GError **error)
{
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) sources = g_ptr_array_new();
  g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
  g_autoptr(GPtrArray) taken = g_ptr_array_new();
  g_autoptr(GPtrArray) others = g_ptr_array_new();

  if ((samples->source = find_source(samples, samples->path)))
    g_ptr_array_add(taken, samples->path);
  else if (!choose_source(samples, &(Found){paths, sources, visited}, error))
    return FALSE;
  for (guint i = 0; i < paths->len; i++)
    g_ptr_array_add(sources->pdata[i] == samples->source ? taken : others, paths->pdata[i]);
  if (!samples->source->open(samples, graph, taken, error))
    return FALSE;
  if (others->len > 0)
    report_left_out(samples, others);
  return TRUE;
}
