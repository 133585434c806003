#include "core/analysis/search/evaluation.h"

#include "core/analysis/errors/node-errors.h"
#include "core/analysis/errors/reference.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Of the standard error, between what is expected and what is assured. */
#define MARGIN 1.0

typedef struct {
  double counted;
  double smooth;
} ClassLoss;

struct QsEvaluation {
  QsMetric metric;
  guint n_outputs;
  GArray *sums;    /* of QsErrorSums: for each sample, for each output */
  GArray *classes; /* of ClassLoss, for each sample */
};

QsEvaluation *
qs_evaluation_new(QsMetric metric, guint n_outputs)
{
  QsEvaluation *evaluation = g_new(QsEvaluation, 1);

  *evaluation = (QsEvaluation){metric, n_outputs, g_array_new(FALSE, TRUE, sizeof(QsErrorSums)),
                               g_array_new(FALSE, TRUE, sizeof(ClassLoss))};
  return evaluation;
}

void
qs_evaluation_free(QsEvaluation *evaluation)
{
  g_array_unref(evaluation->classes);
  g_array_unref(evaluation->sums);
  g_free(evaluation);
}

guint
qs_evaluation_count(const QsEvaluation *evaluation)
{
  return evaluation->classes->len;
}

/* The scores of one decision. Classes are on the last axis, or on an image's channels. */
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

static ClassLoss
judge_agreement(const Row *actual, const Row *expected)
{
  gsize top = find_top(expected, G_MAXSIZE);
  ClassLoss loss = {!chooses(actual, top)};

  for (gsize i = 0; i < expected->n_classes; i++)
    if (i != top)
      loss.smooth = fmax(loss.smooth, chance_of_swap(actual, expected, top, i));
  return loss;
}

/* Errors also turn wrong answers right. */
static ClassLoss
judge_label(const Row *actual, const Row *expected, gsize label)
{
  gsize top = find_top(expected, G_MAXSIZE);
  double counted = (top == label) - chooses(actual, label);

  return (ClassLoss){counted, top == label ? judge_agreement(actual, expected).smooth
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

static gboolean
check_classes(QsMetric metric, const QsTensor *output, gint64 label, GError **error)
{
  g_autofree char *shape = qs_shape_to_string(&output->shape);
  gsize n_classes = count_classes(output);

  if (output->count == 0 || (!holds_classes(output) && n_classes < 2))
    g_set_error(error, QS_ERROR, QS_ERROR_MODEL,
                _("The first output (%s) has no classes to choose from; set a budget in dB"),
                shape);
  else if (metric == QS_METRIC_DROP && count_decisions(output) != 1)
    g_set_error(
        error, QS_ERROR, QS_ERROR_DATA,
        _("The first output (%s) holds several decisions, and a sample has one label; set a "
          "budget of agreement"),
        shape);
  else if (metric == QS_METRIC_DROP && !holds_classes(output) && (guint64)label >= n_classes)
    g_set_error(error, QS_ERROR, QS_ERROR_DATA,
                _("There is a label %lld, but the first output (%s) has no such class"),
                (long long)label, shape);
  else
    return TRUE;
  return FALSE;
}

static ClassLoss
judge_decision(QsMetric metric, const QsTensor *actual, const QsTensor *expected, gsize index,
               gint64 label)
{
  if (holds_classes(expected)) {
    gint64 got = qs_tensor_get_int(actual, index), wanted = qs_tensor_get_int(expected, index);
    double lost = metric == QS_METRIC_DROP ? (wanted == label) - (got == label) : got != wanted;
    return (ClassLoss){lost, lost};
  }

  Row ours = get_row(actual, index), theirs = get_row(expected, index);
  return metric == QS_METRIC_DROP ? judge_label(&ours, &theirs, (gsize)label)
                                  : judge_agreement(&ours, &theirs);
}

/* The mean over the decisions that the reference makes. */
static ClassLoss
judge_decisions(QsMetric metric, const QsTensor *actual, const QsTensor *expected, gint64 label)
{
  ClassLoss sum = {0};
  double count = 0;

  if (!qs_shape_equal(&actual->shape, &expected->shape))
    return (ClassLoss){1, 1};
  for (gsize i = 0; i < count_decisions(expected); i++) {
    Row row = get_row(expected, i);
    if (!holds_classes(expected) && !has_top(&row))
      continue;

    ClassLoss one = judge_decision(metric, actual, expected, i, label);
    sum.counted += one.counted;
    sum.smooth += one.smooth;
    count++;
  }
  return (ClassLoss){sum.counted / count, sum.smooth / count};
}

gboolean
qs_evaluation_add(QsEvaluation *evaluation, const GPtrArray *actual, const GPtrArray *expected,
                  gint64 label, GError **error)
{
  gboolean has_classes = evaluation->metric != QS_METRIC_SQNR && evaluation->n_outputs > 0;
  ClassLoss loss = {0};

  if (has_classes && !check_classes(evaluation->metric, expected->pdata[0], label, error))
    return FALSE;
  for (guint i = 0; i < evaluation->n_outputs; i++) {
    QsOutputError output = {0};
    qs_add_output_error(&output, actual->pdata[i], expected->pdata[i]);
    g_array_append_val(evaluation->sums, output.sums);
  }

  if (has_classes)
    loss = judge_decisions(evaluation->metric, actual->pdata[0], expected->pdata[0], label);
  g_array_append_val(evaluation->classes, loss);
  return TRUE;
}

static QsLoss
measure_noise(const QsEvaluation *evaluation, guint output, guint first, guint end)
{
  const QsErrorSums *sums = &g_array_index(evaluation->sums, QsErrorSums, output);
  double signal = 0, noise = 0, squares = 0, count = end - first;

  for (gsize i = first; i < end; i++) {
    signal += sums[i * evaluation->n_outputs].signal;
    noise += sums[i * evaluation->n_outputs].noise;
  }

  double ratio = pow(10, -qs_sqnr(&(QsErrorSums){signal, noise}) / 10);
  if (!isfinite(ratio) || signal == 0)
    return (QsLoss){end - first, ratio, ratio, 0, ratio};
  for (gsize i = first; i < end; i++)
    squares += pow(
        sums[i * evaluation->n_outputs].noise - ratio * sums[i * evaluation->n_outputs].signal, 2);
  return (QsLoss){end - first, ratio, ratio, sqrt(squares * count / MAX(count - 1, 1)) / signal,
                  ratio};
}

QsLoss
qs_evaluation_loss(const QsEvaluation *evaluation, guint first, guint end)
{
  QsLoss worst = {end - first};
  double counted = 0, sum = 0, squares = 0, count = end - first;

  for (guint i = 0; first < end && i < evaluation->n_outputs; i++) {
    QsLoss loss = measure_noise(evaluation, i, first, end);
    worst = loss.noise > worst.noise ? loss : worst;
  }
  if (evaluation->metric == QS_METRIC_SQNR || first == end)
    return worst;

  for (guint i = first; i < end; i++) {
    const ClassLoss *loss = &g_array_index(evaluation->classes, ClassLoss, i);
    counted += loss->counted;
    sum += loss->smooth;
    squares += loss->smooth * loss->smooth;
  }
  return (QsLoss){end - first, counted / count, sum / count,
                  sqrt(fmax(squares - sum * sum / count, 0) / MAX(count - 1, 1) / count),
                  worst.noise};
}

static double
to_decibels(double noise)
{
  return qs_sqnr(&(QsErrorSums){1, noise});
}

double
qs_evaluation_sqnr(const QsEvaluation *evaluation)
{
  return to_decibels(qs_evaluation_loss(evaluation, 0, qs_evaluation_count(evaluation)).noise);
}

double
qs_loss_assured(const QsLoss *loss)
{
  return loss->expected + MARGIN * loss->error;
}

double
qs_metric_from_loss(QsMetric metric, double loss)
{
  return metric == QS_METRIC_SQNR        ? to_decibels(loss)
         : metric == QS_METRIC_AGREEMENT ? fmax(100 - 100 * loss, 0)
                                         : 100 * loss;
}

QsScore
qs_loss_to_score(const QsLoss *loss, QsMetric metric)
{
  return (QsScore){loss->n_samples, qs_metric_from_loss(metric, loss->counted),
                   to_decibels(loss->noise)};
}

double
qs_metric_to_loss(QsMetric metric, double value)
{
  return metric == QS_METRIC_SQNR        ? pow(10, -value / 10)
         : metric == QS_METRIC_AGREEMENT ? (100 - value) / 100
                                         : value / 100;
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
