#include "tests/fuzz/box-labels.h"

#include <math.h>

#define N_CLASSES 3

static void
check_boxes(const QsBoxLabels *labels, guint photo, const GArray *classes)
{
  const QsFrame frame = {.photo = {640, 480}};
  g_autoptr(GArray) boxes = qs_box_labels_list(labels, photo, &frame, classes);

  for (guint i = 0; i < boxes->len; i++) {
    const QsBox *box = &g_array_index(boxes, QsBox, i);
    g_assert_true(isfinite(box->left + box->top + box->right + box->bottom));
    g_assert_true(box->left <= box->right && box->top <= box->bottom);
    g_assert_cmpuint(box->category, <, N_CLASSES);
  }
}

void
try_box_labels(const char *path, ReadFunc read)
{
  static const char *const photos[] = {"d/a.png", "d/more/b.jpg"};
  g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)qs_sample_set_free);
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  QsSamples samples = {.path = (char *)"d", .sets = sets};
  g_autoptr(GError) error = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS(photos); i++)
    samples.count += qs_samples_begin_set(&samples, photos[i])->count;
  g_ptr_array_add(names, (char *)"cat");

  g_autoptr(QsBoxLabels) labels = qs_box_labels_new(&samples, path);
  g_autoptr(GArray) classes = read(labels, &samples, &error)
                                  ? qs_box_labels_match_classes(labels, N_CLASSES, names, &error)
                                  : NULL;
  g_assert_true(!classes != !error);
  for (guint i = 0; classes && i < samples.count; i++)
    check_boxes(labels, i, classes);
}
