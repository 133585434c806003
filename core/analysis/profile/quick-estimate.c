#include "core/analysis/profile/quick-estimate.h"

#include "core/analysis/calibration/split.h"
#include "core/analysis/common/configured-model.h"
#include "core/analysis/errors/reference.h"
#include "core/analysis/profile/profile-private.h"
#include "core/engines/timing.h"

#include <math.h>

#define MAX_TIMED_RUNS 25
#define TIMING_BUDGET_MS 150

struct QsEstimator {
  QsModel *model;
  guint n_threads;
  GPtrArray *feeds;
  GPtrArray *expected;      /* of QsTensor */
  QsRunner *last_runner;    /* the last edit's; its packed weights serve the next */
  QsProfile *earlier;       /* (nullable) */
  QsRunner *earlier_runner; /* (nullable) */
};

/* It serves every edit, so it is one that no calibration on these samples will see.
 * Returns: (transfer full) */
static QsSamples *
dup_first_held_out(const QsSamples *samples)
{
  guint count = qs_samples_count(samples), first = count - 1;
  g_autofree guint *order = qs_shuffle(count);

  for (guint place = count - qs_count_held_out(count); place < count; place++)
    first = MIN(first, order[place]);
  return qs_samples_subset(samples, &first, 1);
}

QsEstimator *
qs_estimator_new(QsModel *model, const QsProfileOptions *options, const QsJob *job, GError **error)
{
  const QsModel *reference = options->reference ? options->reference : model;
  g_autoptr(QsSamples) samples = options->samples ? qs_samples_ref(options->samples)
                                                  : qs_samples_new_random(model->graph, 1, error);
  g_autoptr(QsSamples) judge = samples ? dup_first_held_out(samples) : NULL;
  g_autoptr(QsSampleReader) reader = judge ? qs_sample_reader_new(judge) : NULL;
  g_autoptr(GPtrArray) feeds = reader ? qs_sample_reader_next(reader, error) : NULL;
  g_autoptr(QsRunner) runner =
      feeds ? qs_runner_new(reference, reference->graph, NULL, options->n_threads, job, error)
            : NULL;
  GPtrArray *expected = runner ? qs_reference_compute(runner, model, feeds, job, error) : NULL;

  if (!expected)
    return NULL;

  QsEstimator *estimator = g_new(QsEstimator, 1);
  *estimator =
      (QsEstimator){qs_model_ref(model), options->n_threads, g_steal_pointer(&feeds), expected};
  return estimator;
}

gboolean
qs_estimator_set_earlier(QsEstimator *estimator, QsProfile *profile, const QsJob *job,
                         GError **error)
{
  if (profile == estimator->earlier)
    return TRUE;
  g_clear_pointer(&estimator->earlier_runner, qs_runner_free);
  g_clear_pointer(&estimator->earlier, qs_profile_unref);
  if (profile && (estimator->earlier_runner = qs_profile_rebuild_target(profile, job, error)))
    estimator->earlier = qs_profile_ref(profile);
  return profile == estimator->earlier;
}

void
qs_estimator_free(QsEstimator *estimator)
{
  qs_estimator_set_earlier(estimator, NULL, NULL, NULL);
  g_clear_pointer(&estimator->last_runner, qs_runner_free);
  g_ptr_array_unref(estimator->expected);
  g_ptr_array_unref(estimator->feeds);
  qs_model_unref(estimator->model);
  g_free(estimator);
}

static gboolean
measure_error(const QsEstimator *estimator, QsRunner *runner, QsQuickEstimate *estimate,
              const QsJob *job, GError **error)
{
  g_autoptr(GPtrArray) actual = qs_runner_compute(runner, estimator->feeds, job, error);
  g_autofree QsOutputError *errors = g_new0(QsOutputError, estimator->expected->len + 1);

  if (!actual)
    return FALSE;
  qs_outputs_make_real(estimator->model->graph, actual);
  estimate->uncompared = -1;
  for (guint i = 0; i < actual->len; i++)
    if (!qs_add_output_error(&errors[i], actual->pdata[i], estimator->expected->pdata[i]) &&
        estimate->uncompared < 0)
      estimate->uncompared = (int)i;
  estimate->sqnr_db = qs_worst_sqnr(errors, estimator->expected->len);
  return TRUE;
}

static gboolean
measure_latency(const QsEstimator *estimator, QsRunner *runner, QsQuickEstimate *estimate,
                const QsJob *job, GError **error)
{
  QsRunner *runners[] = {runner, estimator->earlier_runner};
  guint n_runners = estimator->earlier_runner ? 2 : 1, count = 0;
  double times[G_N_ELEMENTS(runners)][MAX_TIMED_RUNS], total_ms = 0;

  for (guint i = 0; i < n_runners; i++)
    if (!qs_runner_run(runners[i], estimator->feeds, NULL, job, error))
      return FALSE;
  for (; count < MAX_TIMED_RUNS && total_ms < TIMING_BUDGET_MS; count++) {
    for (guint i = 0; i < n_runners; i++) {
      double start = qs_now_ms();
      if (!qs_runner_run(runners[i], estimator->feeds, NULL, job, error))
        return FALSE;
      total_ms += times[i][count] = qs_now_ms() - start;
    }
  }
  estimate->latency_ms = qs_summarize(times[0], count).median;
  estimate->earlier_ms = n_runners > 1 ? qs_summarize(times[1], count).median : NAN;
  return TRUE;
}

gboolean
qs_estimator_measure(QsEstimator *estimator, const QsConfig *config, QsQuickEstimate *estimate,
                     const QsJob *job, GError **error)
{
  const QsTargetChoice *target = &config->parsed_target;

  g_autoptr(QsConfigured) configured =
      qs_model_apply_calibrated(estimator->model, config, job, error);
  g_autoptr(QsRunner) runner = configured ? qs_runner_new(estimator->model, configured->graph,
                                                          target, estimator->n_threads, job, error)
                                          : NULL;
  if (!runner || !measure_error(estimator, runner, estimate, job, error) ||
      !measure_latency(estimator, runner, estimate, job, error))
    return FALSE;
  g_clear_pointer(&estimator->last_runner, qs_runner_free);
  estimator->last_runner = g_steal_pointer(&runner);
  return TRUE;
}
