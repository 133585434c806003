#include "core/graph/calibration.h"

static void
free_range(gpointer data)
{
  QsRange *range = data;

  g_free(range->tensor);
  g_free(range);
}

QsCalibration *
qs_calibration_new(const char *model_hash, guint n_samples)
{
  QsCalibration *calibration = g_atomic_rc_box_new0(QsCalibration);

  calibration->model_hash = g_strdup(model_hash);
  calibration->n_samples = n_samples;
  calibration->ranges = g_ptr_array_new_with_free_func(free_range);
  calibration->ranges_by_name = g_hash_table_new(g_str_hash, g_str_equal);
  return calibration;
}

QsCalibration *
qs_calibration_ref(QsCalibration *calibration)
{
  return g_atomic_rc_box_acquire(calibration);
}

static void
clear_calibration(gpointer data)
{
  QsCalibration *calibration = data;

  g_free(calibration->model_hash);
  g_hash_table_unref(calibration->ranges_by_name);
  g_ptr_array_unref(calibration->ranges);
}

void
qs_calibration_unref(QsCalibration *calibration)
{
  g_atomic_rc_box_release_full(calibration, clear_calibration);
}

void
qs_calibration_add(QsCalibration *calibration, const char *tensor, float min, float max)
{
  QsRange *range = g_hash_table_lookup(calibration->ranges_by_name, tensor);

  if (!range) {
    range = g_new(QsRange, 1);
    *range = (QsRange){g_strdup(tensor), min, max};
    g_ptr_array_add(calibration->ranges, range);
    g_hash_table_insert(calibration->ranges_by_name, range->tensor, range);
  }
  range->min = MIN(range->min, min);
  range->max = MAX(range->max, max);
}

const QsRange *
qs_calibration_find(const QsCalibration *calibration, const char *tensor)
{
  return g_hash_table_lookup(calibration->ranges_by_name, tensor);
}

gboolean
qs_calibration_equal(const QsCalibration *a, const QsCalibration *b)
{
  if (a == b || !a || !b)
    return a == b;
  if (a->n_samples != b->n_samples || a->ranges->len != b->ranges->len ||
      !g_str_equal(a->model_hash, b->model_hash))
    return FALSE;

  for (guint i = 0; i < a->ranges->len; i++) {
    const QsRange *range = g_ptr_array_index(a->ranges, i);
    const QsRange *other = qs_calibration_find(b, range->tensor);
    if (!other || other->min != range->min || other->max != range->max)
      return FALSE;
  }
  return TRUE;
}
