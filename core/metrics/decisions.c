#include "core/metrics/decisions.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* The scores of one decision. */
typedef struct {
  const QsTensor *tensor;
  gsize first, stride, n_classes;
} Row;

static gsize
count_classes(const QsTensor *tensor)
{
  const QsShape *shape = &tensor->shape;

  return shape->rank == 0 ? 1 : (gsize)shape->dims[shape->rank >= 4 ? 1 : shape->rank - 1];
}

static Row
get_row(const QsTensor *tensor, gsize index)
{
  const QsShape *shape = &tensor->shape;
  gsize stride = shape->rank >= 4 ? (gsize)qs_shape_count_range(shape, 2, shape->rank) : 1;
  gsize n_classes = count_classes(tensor);

  return (Row){tensor, index / stride * stride * n_classes + index % stride, stride, n_classes};
}

static double
get_score(const Row *row, gsize index)
{
  return qs_tensor_get(row->tensor, row->first + index * row->stride);
}

/* Not so where all is masked, as at a padded position. */
static gboolean
has_top(const Row *row)
{
  for (gsize i = 0; i < row->n_classes; i++)
    if (get_score(row, i) > -INFINITY)
      return TRUE;
  return FALSE;
}

/* Returns: the class with the highest score, other than @except */
static gsize
find_top(const Row *row, gsize except)
{
  gsize top = except == 0 ? 1 : 0;

  for (gsize i = top + 1; i < row->n_classes; i++)
    if (i != except && (get_score(row, i) > get_score(row, top) || isnan(get_score(row, top))))
      top = i;
  return top;
}

static gboolean
chooses(const Row *row, gsize index)
{
  return has_top(row) && find_top(row, G_MAXSIZE) == index;
}

/* The chance that an error of this size, in any direction, swaps @a and @b. A count has a half for
 * each error that exceeds its margin; this has the same sum over evenly spread margins, and a
 * quarter of the variance. */
static double
chance_of_swap(const Row *actual, const Row *expected, gsize a, gsize b)
{
  double margin = get_score(expected, a) - get_score(expected, b);
  double error = get_score(actual, a) - get_score(actual, b) - margin;

  if (!isfinite(margin))
    return 0;
  if (isnan(error))
    return 1;
  return error == 0 ? 0 : exp(-fabs(margin / error)) / 2;
}

static QsSampleLoss
judge_agreement(const Row *actual, const Row *expected)
{
  gsize top = find_top(expected, G_MAXSIZE);
  QsSampleLoss loss = {!chooses(actual, top)};

  for (gsize i = 0; i < expected->n_classes; i++)
    if (i != top)
      loss.expected = fmax(loss.expected, chance_of_swap(actual, expected, top, i));
  return loss;
}

/* Errors also turn wrong answers right. */
static QsSampleLoss
judge_label(const Row *actual, const Row *expected, gsize label)
{
  gsize top = find_top(expected, G_MAXSIZE);
  double counted = (top == label) - chooses(actual, label);

  return (QsSampleLoss){counted, top == label ? judge_agreement(actual, expected).expected
                                              : -chance_of_swap(actual, expected, top, label)};
}

/* The model has chosen its classes itself. */
static gboolean
holds_classes(const QsTensor *output)
{
  return output->dtype == QS_DTYPE_S64 || output->dtype == QS_DTYPE_S32 ||
         output->dtype == QS_DTYPE_BOOL;
}

static gsize
count_decisions(const QsTensor *output)
{
  return holds_classes(output) ? output->count : output->count / MAX(count_classes(output), 1);
}

gboolean
qs_check_decisions(const GPtrArray *outputs, GError **error)
{
  const QsTensor *output = outputs->len > 0 ? outputs->pdata[0] : NULL;

  if (output && output->count > 0 && (holds_classes(output) || count_classes(output) > 1))
    return TRUE;

  g_autofree char *shape = qs_shape_to_string(output ? &output->shape : &QS_SHAPE_UNKNOWN);
  return QS_FAIL(error, QS_ERROR_MODEL,
                 _("The first output (%s) has no classes to choose from; set a budget in dB"),
                 shape);
}

static QsSampleLoss
judge_decision(const QsTensor *actual, const QsTensor *expected, gsize index, const gint64 *label)
{
  if (holds_classes(expected)) {
    gint64 got = qs_tensor_get_int(actual, index), wanted = qs_tensor_get_int(expected, index);
    double lost = label ? (wanted == *label) - (got == *label) : got != wanted;
    return (QsSampleLoss){lost, lost};
  }

  Row ours = get_row(actual, index), theirs = get_row(expected, index);
  return label ? judge_label(&ours, &theirs, (gsize)*label) : judge_agreement(&ours, &theirs);
}

QsSampleLoss *
qs_judge_decisions(const QsJudgedSample *sample, const gint64 *label)
{
  const QsTensor *actual = sample->actual->pdata[0], *expected = sample->expected->pdata[0];
  QsSampleLoss sum = {0};
  double count = 0;

  if (!qs_shape_equal(&actual->shape, &expected->shape))
    return g_memdup2(&(QsSampleLoss){1, 1}, sizeof sum);
  for (gsize i = 0; i < count_decisions(expected); i++) {
    Row row = get_row(expected, i);
    if (!holds_classes(expected) && !has_top(&row))
      continue;

    QsSampleLoss one = judge_decision(actual, expected, i, label);
    sum.counted += one.counted;
    sum.expected += one.expected;
    count++;
  }
  return g_memdup2(&(QsSampleLoss){sum.counted / count, sum.expected / count}, sizeof sum);
}

gboolean
qs_top_class(const GPtrArray *outputs, gint64 *top, gsize *n_classes)
{
  const QsTensor *output = outputs->len > 0 ? outputs->pdata[0] : NULL;

  if (!output || count_decisions(output) != 1)
    return FALSE;
  if (holds_classes(output)) {
    *top = qs_tensor_get_int(output, 0);
    *n_classes = 0;
    return TRUE;
  }

  Row row = get_row(output, 0);
  *top = (gint64)find_top(&row, G_MAXSIZE);
  *n_classes = row.n_classes;
  return row.n_classes > 1;
}

double
qs_top_margin(const GPtrArray *outputs)
{
  const QsTensor *output = outputs->len > 0 ? outputs->pdata[0] : NULL;

  if (!output || holds_classes(output) || count_classes(output) < 2 || count_decisions(output) != 1)
    return 0;

  Row row = get_row(output, 0);
  gsize top = find_top(&row, G_MAXSIZE);
  return get_score(&row, top) - get_score(&row, find_top(&row, top));
}
