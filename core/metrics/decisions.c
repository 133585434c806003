#include "core/metrics/decisions.h"

#include <math.h>

/* With fewer rows than this, the errors of the two top classes are too few to show the noise. */
#define MANY_ROWS 64

/* Returns: the class with the highest score, other than @except */
static gsize
find_top(const double *scores, gsize count, gsize except)
{
  gsize top = except == 0 ? 1 : 0;

  for (gsize i = top + 1; i < count; i++)
    if (i != except && (scores[i] > scores[top] || isnan(scores[top])))
      top = i;
  return top;
}

static gboolean
chooses(const QsClassRows *rows, gsize index)
{
  return find_top(rows->ours, rows->n_classes, G_MAXSIZE) == index && rows->ours[index] > -INFINITY;
}

/* The chance that an error of this size, in any direction, swaps @a and @b. A count has a half for
 * each error that exceeds its margin; this has the same sum over evenly spread margins, and a
 * quarter of the variance. */
static double
chance_of_swap(const QsClassRows *rows, gsize a, gsize b)
{
  const double negligible = 30;
  double margin = rows->theirs[a] - rows->theirs[b];
  double error = rows->ours[a] - rows->ours[b] - margin;

  if (!isfinite(margin))
    return 0;
  if (isnan(error))
    return 1;
  return fabs(error) * negligible <= fabs(margin) ? 0 : exp(-fabs(margin / error)) / 2;
}

static QsSampleLoss
judge_agreement(const QsClassRows *rows)
{
  gsize top = find_top(rows->theirs, rows->n_classes, G_MAXSIZE);
  QsSampleLoss loss = {!chooses(rows, top)};

  for (gsize i = 0; i < rows->n_classes; i++)
    if (i != top)
      loss.expected = fmax(loss.expected, chance_of_swap(rows, top, i));
  return loss;
}

/* Errors also turn wrong answers right. */
static QsSampleLoss
judge_label(const QsClassRows *rows, gsize label)
{
  gsize top = find_top(rows->theirs, rows->n_classes, G_MAXSIZE);
  double counted = (top == label) - chooses(rows, label);

  return (QsSampleLoss){counted, top == label ? judge_agreement(rows).expected
                                              : -chance_of_swap(rows, top, label)};
}

static QsSampleLoss
judge_row(const QsClassRows *rows, const gint64 *label)
{
  if (rows->output->kind != QS_SCORES_CHOSEN)
    return label ? judge_label(rows, (gsize)*label) : judge_agreement(rows);

  double got = rows->ours[0], wanted = rows->theirs[0];
  double lost = label ? (wanted == (double)*label) - (got == (double)*label) : got != wanted;
  return (QsSampleLoss){lost, lost};
}

QsSampleLoss *
qs_judge_decisions(const QsJudgedSample *sample, const QsClassOutput *output, const gint64 *label)
{
  gboolean matches = qs_class_rows_match(sample, output);
  g_auto(QsClassRows) rows = qs_class_rows_open(
      output, sample->feeds, matches ? sample->actual : sample->expected, sample->expected);
  QsSampleLoss sum = {0};

  while (qs_class_rows_next(&rows)) {
    QsSampleLoss one = matches ? judge_row(&rows, label) : (QsSampleLoss){1, 1};
    sum.counted += one.counted;
    sum.expected += one.expected;
    sum.reference_figure +=
        label && *label == (output->kind == QS_SCORES_CHOSEN
                                ? (gint64)rows.theirs[0]
                                : (gint64)find_top(rows.theirs, rows.n_classes, G_MAXSIZE));
    sum.weight++;
  }
  return qs_sample_loss_new_mean(sum);
}

gboolean
qs_top_class(const QsClassOutput *output, const GPtrArray *outputs, gint64 *top, gsize *n_classes)
{
  g_auto(QsClassRows) rows = qs_class_rows_open(output, NULL, outputs, outputs);
  gboolean is_chosen = output->kind == QS_SCORES_CHOSEN;

  if (rows.n_rows != 1 || !qs_class_rows_next(&rows))
    return FALSE;
  *top =
      is_chosen ? (gint64)rows.theirs[0] : (gint64)find_top(rows.theirs, rows.n_classes, G_MAXSIZE);
  *n_classes = is_chosen ? 0 : rows.n_classes;
  return TRUE;
}

/* @second: (out). Returns: the top class */
static gsize
find_rivals(const QsClassRows *rows, gsize *second)
{
  gsize top = find_top(rows->theirs, rows->n_classes, G_MAXSIZE);

  *second = rows->n_classes > 1 ? find_top(rows->theirs, rows->n_classes, top) : top;
  return top;
}

double
qs_top_margin(gconstpointer state, const GPtrArray *expected)
{
  g_auto(QsClassRows) rows = qs_class_rows_open(state, NULL, expected, expected);
  gsize second;

  if (rows.n_rows != 1 || !qs_class_rows_next(&rows))
    return 0;

  gsize top = find_rivals(&rows, &second);
  return rows.theirs[top] - rows.theirs[second];
}

/* The mean square of the error in the lead of one class over another. A shift of all scores
 * changes no decision, and so does not count. */
static double
feel_any_lead(const QsClassRows *rows)
{
  double sum = 0, squares = 0, count = 0;

  for (gsize i = 0; i < rows->n_classes; i++) {
    if (!qs_is_comparable(rows->theirs[i]))
      continue;

    double error = rows->ours[i] - rows->theirs[i];
    sum += error;
    squares += error * error;
    count++;
  }
  return count > 1 ? 2 * fabs(squares - sum * sum / count) / (count - 1) : 0;
}

/* Of many rows, only the close calls can change. @leads, @errors: of double, for each row */
static double
feel_close_calls(const GArray *leads, const GArray *errors)
{
  /* Leads up to about this share of the mean one count as close. */
  const double closeness = 0.25;
  double mean = 0, sum = 0, weights = 0;

  for (guint i = 0; i < leads->len; i++)
    mean += g_array_index(leads, double, i) / leads->len;
  for (guint i = 0; i < leads->len; i++) {
    double weight = mean > 0 ? exp(-g_array_index(leads, double, i) / (closeness * mean)) : 1;
    sum += weight * pow(g_array_index(errors, double, i), 2);
    weights += weight;
  }
  return weights > 0 ? sum / weights : 0;
}

double
qs_feel_decisions(const QsJudgedSample *sample)
{
  const QsClassOutput *output = sample->state;

  if (!qs_class_rows_match(sample, output))
    return INFINITY;

  g_auto(QsClassRows) rows =
      qs_class_rows_open(output, sample->feeds, sample->actual, sample->expected);
  g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(GArray) errors = g_array_new(FALSE, FALSE, sizeof(double));
  double sum = 0, count = 0;
  for (; qs_class_rows_next(&rows); count++) {
    if (output->kind == QS_SCORES_CHOSEN || rows.n_rows < MANY_ROWS) {
      sum +=
          output->kind == QS_SCORES_CHOSEN ? rows.ours[0] != rows.theirs[0] : feel_any_lead(&rows);
      continue;
    }

    gsize second, top = find_rivals(&rows, &second);
    double lead = rows.theirs[top] - rows.theirs[second];
    double error = rows.ours[top] - rows.ours[second] - lead;
    if (qs_is_comparable(lead)) {
      g_array_append_val(leads, lead);
      g_array_append_val(errors, error);
    }
  }
  return leads->len > 0 ? feel_close_calls(leads, errors) : sum / MAX(count, 1);
}
