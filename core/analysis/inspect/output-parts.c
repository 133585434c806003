#include "core/analysis/inspect/output-parts.h"

static gboolean
is_all_faint(const QsTensor *tensor)
{
  for (gsize i = 0; i < tensor->count; i++)
    if (!qs_is_faint(qs_tensor_get(tensor, i)))
      return FALSE;
  return TRUE;
}

/* There are more rows than fields, on whichever axis. */
static gsize
field_of(const QsShape *shape, gsize element)
{
  gsize first = (gsize)shape->dims[1], last = (gsize)shape->dims[2];

  return last <= first ? element % last : element / last % first;
}

static gboolean
add_scores(QsOutputError *total, const QsTensor *actual, const QsTensor *expected)
{
  const QsShape *shape = &expected->shape;
  g_autofree guint8 *is_other = g_new0(guint8, MIN(shape->dims[1], shape->dims[2]) + 1);
  gboolean has_others = FALSE, is_faint = TRUE;
  QsErrorSums sums = total->sums;

  for (gsize i = 0; i < expected->count; i++)
    if (!(qs_tensor_get(expected, i) >= 0 && qs_tensor_get(expected, i) <= 1))
      has_others = is_other[field_of(shape, i)] = TRUE;
  for (gsize i = 0; has_others && i < expected->count; i++) {
    double wanted = qs_tensor_get(expected, i), error = qs_tensor_get(actual, i) - wanted;
    if (is_other[field_of(shape, i)])
      continue;
    sums.signal += wanted * wanted;
    sums.noise += error * error;
    is_faint &= qs_is_faint(wanted);
  }
  if (!is_faint)
    *total = (QsOutputError){sums, TRUE};
  return !is_faint;
}

gboolean
qs_add_part_error(QsOutputError *total, QsOutputPart part, const QsTensor *actual,
                  const QsTensor *expected)
{
  if (!qs_dtype_is_float(expected->dtype))
    return FALSE;
  if (part == QS_PART_SCORES)
    return expected->shape.rank == 3 && qs_shape_equal(&actual->shape, &expected->shape) &&
           add_scores(total, actual, expected);
  return !(is_all_faint(expected) && is_all_faint(actual)) &&
         qs_add_output_error(total, actual, expected);
}
