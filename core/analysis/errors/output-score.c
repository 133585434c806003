#include "core/analysis/errors/output-score.h"

#include "core/analysis/errors/reference.h"

#include <glib/gi18n-lib.h>

/* @actual: (nullable) (transfer full): NULL after a failure */
static gboolean
add_errors(const QsModel *model, QsOutputError *errors, GPtrArray *actual,
           const GPtrArray *expected)
{
  if (!actual)
    return FALSE;
  qs_outputs_make_real(model->graph, actual);
  for (guint i = 0; i < expected->len; i++)
    qs_add_output_error(&errors[i], actual->pdata[i], expected->pdata[i]);
  g_ptr_array_unref(actual);
  return TRUE;
}

gboolean
qs_score_outputs(const QsScored *scored, const QsModel *reference, QsSamples *samples,
                 double *runner_db, double *session_db, const QsJob *job, GError **error)
{
  const QsModel *model = scored->model;
  guint count = qs_samples_count(samples), n_outputs = model->graph->outputs->len;
  g_autofree QsOutputError *ours = g_new0(QsOutputError, n_outputs + 1);
  g_autofree QsOutputError *theirs = g_new0(QsOutputError, n_outputs + 1);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  const QsJob quiet = {job ? job->cancellable : NULL};
  g_autoptr(QsRunner) judge =
      qs_runner_new(reference, reference->graph, NULL, scored->n_threads, &quiet, error);

  for (guint i = 0; judge && i < count; i++) {
    if (!qs_job_report(job, (double)i / count, _("Measuring accuracy"), error))
      return FALSE;

    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    if (!feeds ||
        (scored->session && !qs_engine_session_start(scored->session, feeds, &quiet, error)))
      return FALSE;

    g_autoptr(GPtrArray) expected = qs_reference_compute(judge, model, feeds, &quiet, error);
    if (!expected ||
        (scored->runner &&
         !add_errors(model, ours, qs_runner_compute(scored->runner, feeds, &quiet, error),
                     expected)) ||
        (scored->session &&
         !add_errors(model, theirs, qs_engine_session_finish(scored->session, &quiet, error),
                     expected)))
      return FALSE;
  }
  *runner_db = qs_worst_sqnr(ours, n_outputs);
  *session_db = qs_worst_sqnr(theirs, n_outputs);
  return judge != NULL;
}
