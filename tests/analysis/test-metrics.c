#include "tests/support/builder.h"

#include "core/metrics/evaluation.h"

#include <math.h>

static void
add_scores(QsEvaluation *evaluation, const double *actual, const double *expected, guint count,
           gint64 label)
{
  g_autoptr(GPtrArray) ours = g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);
  g_autoptr(GPtrArray) theirs = g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);

  g_ptr_array_add(ours, qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(1, count), actual));
  g_ptr_array_add(theirs, qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(1, count), expected));
  g_assert_true(qs_evaluation_add(evaluation, ours, theirs, label, NULL));
}

static void
test_evaluation_by_hand(void)
{
  g_autoptr(QsEvaluation) agreement = qs_evaluation_new(&qs_metric_agreement);
  g_autoptr(QsEvaluation) drop = qs_evaluation_new(&qs_metric_drop);
  const double expected[] = {4, 3, 0};
  const double actual[][3] = {{4, 3, 0}, {4, 5, 0}, {4, 5, 0}, {4, 5, 0}};
  const gint64 labels[] = {0, 0, 0, 1};

  for (guint i = 0; i < 4; i++) {
    add_scores(agreement, actual[i], expected, 3, 0);
    add_scores(drop, actual[i], expected, 3, labels[i]);
  }
  g_assert_cmpfloat(qs_evaluation_loss(agreement, 0, 4).counted, ==, 0.75);
  g_assert_cmpfloat(qs_evaluation_loss(agreement, 0, 1).expected, ==, 0);
  /* Two right answers are lost, and one is won. */
  g_assert_cmpfloat(qs_evaluation_loss(drop, 0, 4).counted, ==, 0.25);
  g_assert_cmpfloat_with_epsilon(qs_evaluation_sqnr(drop), 10 * log10(100 / 12.0), 1e-9);

  add_scores(agreement, (double[]){NAN, NAN, NAN}, expected, 3, 0);
  g_assert_cmpfloat(qs_evaluation_loss(agreement, 4, 5).expected, ==, 1);
  g_assert_cmpfloat(qs_evaluation_sqnr(agreement), ==, -INFINITY);
  g_assert_cmpfloat(qs_evaluation_loss(agreement, 4, 5).counted, ==, 1);

  /* NaN is no top class, and a label that is masked is wrong on both sides. */
  add_scores(agreement, (double[]){NAN, 1, 2}, (double[]){NAN, 2, 1}, 3, 0);
  g_assert_cmpfloat(qs_evaluation_loss(agreement, 5, 6).counted, ==, 1);
  add_scores(drop, (double[]){-65504, 2, 1}, (double[]){-INFINITY, 2, 1}, 3, 0);
  g_assert_cmpfloat(qs_evaluation_loss(drop, 4, 5).expected, ==, 0);
}

/* With margins even in [0, 10] and errors even in [-0.4, 0.4], a class changes in 1% of cases. */
static void
test_smooth_estimate_beats_counting(void)
{
  g_autoptr(GRand) rand = g_rand_new_with_seed(1);
  g_autoptr(QsEvaluation) evaluation = qs_evaluation_new(&qs_metric_agreement);
  const guint n_groups = 100, size = 100;
  double smooth_error = 0, counted_error = 0;

  for (guint i = 0; i < n_groups * size; i++) {
    double margin = g_rand_double_range(rand, 0, 10), error = g_rand_double_range(rand, -0.4, 0.4);
    add_scores(evaluation, (double[]){margin + error, 0}, (double[]){margin, 0}, 2, 0);
  }
  for (guint i = 0; i < n_groups; i++) {
    QsLoss loss = qs_evaluation_loss(evaluation, i * size, (i + 1) * size);
    smooth_error += pow(loss.expected - 0.01, 2);
    counted_error += pow(loss.counted - 0.01, 2);
  }
  g_assert_cmpfloat_with_epsilon(qs_evaluation_loss(evaluation, 0, n_groups * size).expected, 0.01,
                                 0.0015);
  g_assert_cmpfloat(smooth_error, <, counted_error / 2);
}

/* What the programs and the search take for granted of each row. */
static void
test_rows_are_consistent(void)
{
  for (const QsMetric *const *row = qs_metrics; *row; row++) {
    const QsMetric *metric = *row;
    double usual = metric->budget.usual;
    g_autofree char *budget = qs_metric_word(metric, metric->as_budget, usual, "{number}.onnx");
    g_autofree char *number = g_strdup_printf("%.*f", metric->n_decimals, usual);

    g_assert_true(qs_metric_takes_budget(metric, usual));
    g_assert_false(qs_metric_takes_budget(metric, NAN));
    g_assert_cmpfloat_with_epsilon(metric->to_value(metric->to_loss(usual)), usual, 1e-9);
    g_assert_cmpint(metric->to_value(0) > usual, ==, metric->higher_is_better);
    g_assert_nonnull(strstr(budget, number));
    g_assert_nonnull(strstr(budget, "{number}.onnx"));
  }
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/metrics/rows", test_rows_are_consistent);
  g_test_add_func("/metrics/by-hand", test_evaluation_by_hand);
  g_test_add_func("/metrics/smooth-estimate", test_smooth_estimate_beats_counting);
  return g_test_run();
}
