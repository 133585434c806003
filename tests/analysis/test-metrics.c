#include "tests/support/builder.h"

#include "core/formats/npz-writer.h"
#include "core/metrics/evaluation.h"

#include <glib/gstdio.h>
#include <math.h>

/* A classifier whose samples are labelled 0, 0, 0 and 1. Returns: (transfer full) */
static QsJudge *
make_judge(const QsMetric *metric, guint n_classes)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
  g_autofree char *labels = g_build_filename(folder, "labels.txt", NULL);
  g_autofree char *data = g_build_filename(folder, "samples.npz", NULL);
  g_autoptr(QsNpzWriter) writer = qs_npz_writer_new(data, FALSE, NULL);
  g_autoptr(QsTensor) zeros = qs_tensor_new(QS_DTYPE_F32, &QS_SHAPE(4, n_classes), NULL);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, n_classes));
  qs_test_node(graph, "Neg", "x", "y");
  qs_test_finish(graph, "y");
  g_assert_true(g_file_set_contents(labels, "0\n0\n0\n1\n", -1, NULL));
  g_assert_true(qs_npz_writer_append(writer, "x", zeros, NULL) &&
                qs_npz_writer_finish(writer, NULL));

  g_autoptr(QsModel) model = qs_model_new("classifier.onnx", graph);
  g_autoptr(QsSamples) samples = qs_samples_open(data, graph, NULL, NULL);
  g_autoptr(QsSamples) labelled = qs_samples_with_labels(samples, labels, NULL);
  g_remove(labels);
  g_remove(data);
  g_rmdir(folder);
  return qs_judge_new(model, NULL, labelled, &QS_BUDGET(metric, NAN), NULL);
}

static void
add_scores(QsEvaluation *evaluation, const QsJudge *judge, const double *actual,
           const double *expected, guint index)
{
  const QsShape *shape = &qs_case_output(&judge->judged, 0)->type.shape;
  g_autoptr(GPtrArray) ours = qs_tensor_list_new(), theirs = qs_tensor_list_new();

  g_ptr_array_add(ours, qs_test_tensor(QS_DTYPE_F32, *shape, actual));
  g_ptr_array_add(theirs, qs_test_tensor(QS_DTYPE_F32, *shape, expected));
  g_assert_true(qs_evaluation_add(
      evaluation, &(QsJudgedSample){judge->judged.samples, index, theirs, ours, theirs}, NULL));
}

static QsReading
read_evaluation(QsEvaluation *evaluation)
{
  QsScore score;

  g_assert_true(qs_evaluation_sum_up(evaluation, &score, NULL, NULL));
  return score.readings[0];
}

/* @felt: (out) (optional) */
static QsLoss
judge_one(const QsMetric *metric, const double actual[3], const double expected[3], double *felt)
{
  g_autoptr(QsJudge) judge = make_judge(metric, 3);
  g_autoptr(QsEvaluation) evaluation = qs_evaluation_new(judge, QS_KEEP_READINGS | QS_KEEP_FELT);

  add_scores(evaluation, judge, actual, expected, 0);
  if (felt)
    *felt = qs_evaluation_felt(evaluation, 0);
  return read_evaluation(evaluation).loss;
}

static void
test_evaluation_by_hand(void)
{
  g_autoptr(QsJudge) of_agreement = make_judge(&qs_metric_agreement, 3);
  g_autoptr(QsJudge) of_drop = make_judge(&qs_metric_drop, 3);
  g_autoptr(QsEvaluation) agreement = qs_evaluation_new(of_agreement, QS_KEEP_READINGS);
  g_autoptr(QsEvaluation) drop = qs_evaluation_new(of_drop, QS_KEEP_READINGS);
  const double expected[] = {4, 3, 0};
  const double actual[][3] = {{4, 3, 0}, {4, 5, 0}, {4, 5, 0}, {4, 5, 0}};

  for (guint i = 0; i < 4; i++) {
    add_scores(agreement, of_agreement, actual[i], expected, i);
    add_scores(drop, of_drop, actual[i], expected, i);
  }
  g_assert_cmpfloat(read_evaluation(agreement).value, ==, 25);
  /* Two right answers are lost, and one is won. */
  g_assert_cmpfloat(read_evaluation(drop).value, ==, 25);
  g_assert_cmpfloat(read_evaluation(drop).loss.figure, ==, 50);
  g_assert_cmpfloat(read_evaluation(drop).loss.reference_figure, ==, 75);
  g_assert_cmpfloat_with_epsilon(qs_evaluation_sqnr(drop), 10 * log10(100 / 12.0), 1e-9);
  g_assert_cmpfloat(judge_one(&qs_metric_agreement, expected, expected, NULL).expected, ==, 0);
}

static void
test_broken_outputs(void)
{
  const double expected[] = {4, 3, 0}, broken[] = {NAN, NAN, NAN};
  double felt;

  g_assert_cmpfloat(judge_one(&qs_metric_agreement, broken, expected, NULL).expected, ==, 1);
  g_assert_cmpfloat(judge_one(&qs_metric_agreement, broken, expected, &felt).counted, ==, 1);
  g_assert_cmpfloat(felt, ==, INFINITY);
  g_assert_cmpfloat(judge_one(&qs_metric_sqnr, broken, expected, NULL).counted, ==, INFINITY);
  g_assert_cmpfloat(judge_one(&qs_metric_kl, broken, expected, NULL).counted, ==, INFINITY);
  g_assert_cmpfloat(judge_one(&qs_metric_cosine, broken, expected, NULL).counted, ==, INFINITY);
  g_assert_cmpfloat(judge_one(&qs_metric_cosine, (double[3]){0}, expected, NULL).counted, ==, 1);

  /* NaN is no top class, and a label that is masked is wrong on both sides. */
  g_assert_cmpfloat(
      judge_one(&qs_metric_agreement, (double[]){NAN, 1, 2}, (double[]){NAN, 2, 1}, NULL).counted,
      ==, 1);
  g_assert_cmpfloat(
      judge_one(&qs_metric_drop, (double[]){-65504, 2, 1}, (double[]){-INFINITY, 2, 1}, NULL)
          .expected,
      ==, 0);
}

/* Nodes are ranked by the sum of what is felt, so it must go with the square of an error. */
static void
test_what_is_felt(void)
{
  const QsMetric *const metrics[] = {&qs_metric_sqnr, &qs_metric_agreement, &qs_metric_cosine,
                                     &qs_metric_kl};
  const double expected[] = {4, 3, 0};
  double small, twice, felt;

  for (gsize i = 0; i < G_N_ELEMENTS(metrics); i++) {
    judge_one(metrics[i], (double[]){4, 3.01, 0}, expected, &small);
    judge_one(metrics[i], (double[]){4, 3.02, 0}, expected, &twice);
    g_assert_cmpfloat_with_epsilon(twice / small, 4, 0.05);
  }
  judge_one(&qs_metric_agreement, (double[]){5, 4, 1}, expected, &felt);
  g_assert_cmpfloat(felt, <, 1e-12);
  judge_one(&qs_metric_kl, (double[]){5, 4, 1}, expected, &felt);
  g_assert_cmpfloat(felt, <, 1e-12);
  judge_one(&qs_metric_cosine, (double[]){8, 6, 0}, expected, &felt);
  g_assert_cmpfloat(felt, <, 1e-12);
}

/* With margins even in [0, 10] and errors even in [-0.4, 0.4], a class changes in 1% of cases. */
static void
test_smooth_estimate_beats_counting(void)
{
  g_autoptr(GRand) rand = g_rand_new_with_seed(1);
  g_autoptr(QsJudge) judge = make_judge(&qs_metric_agreement, 2);
  const guint n_groups = 100, size = 100;
  double smooth_error = 0, counted_error = 0, mean = 0;

  for (guint group = 0; group < n_groups; group++) {
    g_autoptr(QsEvaluation) evaluation = qs_evaluation_new(judge, QS_KEEP_READINGS);
    for (guint i = 0; i < size; i++) {
      double margin = g_rand_double_range(rand, 0, 10),
             error = g_rand_double_range(rand, -0.4, 0.4);
      add_scores(evaluation, judge, (double[]){margin + error, 0}, (double[]){margin, 0}, 0);
    }

    QsLoss loss = read_evaluation(evaluation).loss;
    smooth_error += pow(loss.expected - 0.01, 2);
    counted_error += pow(loss.counted - 0.01, 2);
    mean += loss.expected / n_groups;
  }
  g_assert_cmpfloat_with_epsilon(mean, 0.01, 0.0015);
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
    g_assert_cmpint(metric->to_value(0) > metric->to_value(0.01), ==, metric->higher_is_better);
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
  g_test_add_func("/metrics/broken-outputs", test_broken_outputs);
  g_test_add_func("/metrics/felt", test_what_is_felt);
  g_test_add_func("/metrics/smooth-estimate", test_smooth_estimate_beats_counting);
  return g_test_run();
}
