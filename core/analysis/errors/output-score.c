#include "core/analysis/errors/output-score.h"

#include "core/analysis/errors/reference.h"

#include <glib/gi18n-lib.h>

gboolean
qs_score_outputs(QsRunner *runner, const QsModel *reference, QsSamples *samples, double *sqnr_db,
                 const QsJob *job, GError **error)
{
  guint count = qs_samples_count(samples), n_outputs = runner->graph->outputs->len;
  g_autofree QsOutputError *errors = g_new0(QsOutputError, n_outputs + 1);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  const QsJob quiet = {job ? job->cancellable : NULL};
  g_autoptr(QsRunner) judge =
      qs_runner_new(reference, reference->graph, NULL, runner->n_threads, &quiet, error);

  for (guint i = 0; judge && i < count; i++) {
    if (!qs_job_report(job, (double)i / count, _("Measuring accuracy"), error))
      return FALSE;

    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    g_autoptr(GPtrArray) expected =
        feeds ? qs_reference_compute(judge, runner->model, feeds, &quiet, error) : NULL;
    g_autoptr(GPtrArray) actual = expected ? qs_runner_compute(runner, feeds, &quiet, error) : NULL;
    if (!actual)
      return FALSE;
    qs_outputs_make_real(runner->model->graph, actual);
    for (guint k = 0; k < n_outputs; k++)
      qs_add_output_error(&errors[k], actual->pdata[k], expected->pdata[k]);
  }
  *sqnr_db = qs_worst_sqnr(errors, n_outputs);
  return judge != NULL;
}
