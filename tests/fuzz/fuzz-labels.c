/* Reads labels, as text or as an array, for three images in subfolders. */
#include "core/samples/samples-private.h"
#include "tests/fuzz/fuzz.h"

#define N_CLASSES 3

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  static const char *const paths[] = {"d/cat/a.png", "d/cat/b.png", "d/dog/c.png"};
  g_auto(MemoryFile) file = memory_file_new(data, size);
  g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)qs_sample_set_free);
  QsSamples samples = {.path = (char *)"d", .sets = sets, .n_classes = N_CLASSES};
  g_autoptr(GError) error = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS(paths); i++)
    samples.count += qs_samples_begin_set(&samples, paths[i])->count;
  g_autoptr(GArray) labels = qs_labels_read(&samples, file.path, &error);
  g_assert_true(!labels != !error);
  g_assert_true(!labels || labels->len == samples.count);
  for (guint i = 0; labels && i < labels->len; i++)
    g_assert_cmpuint(g_array_index(labels, guint, i), <, N_CLASSES);
  return 0;
}
