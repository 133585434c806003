#include "core/analysis/errors/output-score.h"

#include "core/analysis/errors/reference.h"
#include "core/metrics/evaluation.h"

#include <glib/gi18n-lib.h>

/* @actual: (nullable) (transfer full): NULL after a failure */
static gboolean
evaluate(QsEvaluation *evaluation, const QsModel *model, QsJudgedSample sample, GPtrArray *actual,
         GError **error)
{
  g_autoptr(GPtrArray) outputs = actual;

  if (!outputs)
    return FALSE;
  qs_outputs_make_real(model->graph, outputs);
  sample.actual = outputs;
  return qs_evaluation_add(evaluation, &sample, error);
}

gboolean
qs_score_outputs(const QsScored *scored, const QsModel *reference, QsSamples *samples,
                 double *runner_db, double *session_db, const QsJob *job, GError **error)
{
  const QsModel *model = scored->model;
  guint count = qs_samples_count(samples);
  const QsJob quiet = {job ? job->cancellable : NULL};
  g_autoptr(QsJudge) judge = qs_judge_new(model, scored->config, samples, NULL, error);
  g_autoptr(QsRunner) runner =
      judge ? qs_runner_new(reference, reference->graph, NULL, scored->n_threads, &quiet, error)
            : NULL;

  if (!runner)
    return FALSE;

  g_autoptr(QsEvaluation) ours = qs_evaluation_new(judge, 0), theirs = qs_evaluation_new(judge, 0);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  for (guint i = 0; i < count; i++) {
    if (!qs_job_report(job, (double)i / count, _("Measuring accuracy"), error))
      return FALSE;

    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    if (!feeds ||
        (scored->session && !qs_engine_session_start(scored->session, feeds, &quiet, error)))
      return FALSE;

    g_autoptr(GPtrArray) expected = qs_reference_compute(runner, model, feeds, &quiet, error);
    const QsJudgedSample sample = {samples, i, feeds, .expected = expected};
    if (!expected ||
        (scored->runner &&
         !evaluate(ours, model, sample, qs_runner_compute(scored->runner, feeds, &quiet, error),
                   error)) ||
        (scored->session &&
         !evaluate(theirs, model, sample, qs_engine_session_finish(scored->session, &quiet, error),
                   error)))
      return FALSE;
  }
  *runner_db = qs_evaluation_sqnr(ours);
  *session_db = qs_evaluation_sqnr(theirs);
  return TRUE;
}
