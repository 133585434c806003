#include "core/graph/calibration.h"

static void
free_range(gpointer data)
{
  QsRange *range = data;

  g_free(range->tensor);
  g_free(range->histogram);
  g_free(range->channels);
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
  calibration->memo = qs_memo_new();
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
  qs_memo_free(calibration->memo);
  g_hash_table_unref(calibration->ranges_by_name);
  g_ptr_array_unref(calibration->ranges);
}

void
qs_calibration_unref(QsCalibration *calibration)
{
  g_atomic_rc_box_release_full(calibration, clear_calibration);
}

QsRange *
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
  return range;
}

const QsRange *
qs_calibration_find(const QsCalibration *calibration, const char *tensor)
{
  return g_hash_table_lookup(calibration->ranges_by_name, tensor);
}

static gboolean
same_bytes(const void *a, const void *b, gsize size)
{
  return a && b ? memcmp(a, b, size) == 0 : a == b;
}

static gboolean
ranges_equal(const QsRange *a, const QsRange *b)
{
  return a->min == b->min && a->max == b->max && a->n_channels == b->n_channels &&
         same_bytes(a->histogram, b->histogram, 2 * QS_HISTOGRAM_BINS * sizeof(float)) &&
         same_bytes(a->channels, b->channels, a->n_channels * sizeof(QsChannelStats));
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
    if (!other || !ranges_equal(range, other))
      return FALSE;
  }
  return TRUE;
}
