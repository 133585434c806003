#include "core/analysis/run.h"

#include "core/analysis/common/configured-model.h"
#include "core/engines/runner.h"
#include "core/engines/timing.h"
#include "core/formats/npz-writer.h"
#include "core/targets/saturation.h"

#include <glib/gi18n-lib.h>

static void
free_output(gpointer data)
{
  g_free(((QsRunOutput *)data)->name);
  g_free(data);
}

void
qs_run_report_free(QsRunReport *report)
{
  g_free(report->target);
  g_ptr_array_unref(report->outputs);
  g_free(report);
}

static gboolean
write_outputs(const QsRunner *runner, QsNpzWriter *writer, QsRunReport *report, GError **error)
{
  const GPtrArray *outputs = runner->graph->outputs;
  gboolean is_first_sample = report->outputs->len == 0;

  for (guint i = 0; i < outputs->len; i++) {
    const QsValue *value = g_ptr_array_index(outputs, i);
    guint first;

    /* A file may list an output twice. */
    if (g_ptr_array_find((GPtrArray *)outputs, value, &first) && first < i)
      continue;

    g_autoptr(QsTensor) tensor = qs_plan_dup_output(runner->plan, i, error);
    if (!tensor || !qs_npz_writer_append(writer, value->name, tensor, error))
      return FALSE;
    if (is_first_sample) {
      QsRunOutput output = {g_strdup(value->name), {tensor->dtype, tensor->shape}};
      g_ptr_array_add(report->outputs, g_memdup2(&output, sizeof output));
    }
  }
  return TRUE;
}

static gboolean
run_samples(QsRunner *runner, QsSamples *samples, QsNpzWriter *writer, QsRunReport *report,
            const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  g_autofree double *times = g_new(double, report->n_samples);

  for (guint i = 0; i < report->n_samples; i++) {
    if (!qs_job_report(job, (double)i / report->n_samples, _("Running"), error))
      return FALSE;

    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    if (!feeds || !qs_runner_prepare(runner, feeds, job, error))
      return FALSE;

    double start = qs_now_ms();
    if (!qs_runner_run(runner, feeds, NULL, job, error))
      return FALSE;
    times[i] = qs_now_ms() - start;
    report->mean_ms += times[i] / report->n_samples;
    if (!write_outputs(runner, writer, report, error))
      return FALSE;
  }
  report->median_ms = qs_summarize(times, report->n_samples).median;
  return TRUE;
}

QsRunReport *
qs_run(const QsModel *model, const QsConfig *config, QsSamples *samples,
       const QsRunOptions *options, const char *path, const QsJob *job, GError **error)
{
  QsTargetChoice target = {&qs_target_builtin};
  const char *name =
      !options->target && options->emulate_saturation ? qs_target_ort_x64.name : options->target;

  if (name && !qs_target_parse(name, &target, error))
    return NULL;
  if (options->unfused)
    target = (QsTargetChoice){&qs_target_unfused};

  g_autoptr(QsConfigured) configured = qs_model_apply_calibrated(model, config, job, error);
  g_autoptr(QsRunner) runner =
      configured ? qs_runner_new(model, configured->graph, &target, options->n_threads, job, error)
                 : NULL;
  g_autoptr(QsNpzWriter) writer =
      runner ? qs_npz_writer_new(path, qs_samples_are_stacked(samples), error) : NULL;
  if (!writer)
    return NULL;
  if (options->emulate_saturation)
    qs_graph_mark_saturation(runner->graph);

  g_autoptr(QsRunReport) report = g_new0(QsRunReport, 1);
  report->target = qs_target_choice_to_string(&target);
  report->n_samples = qs_samples_count(samples);
  report->outputs = g_ptr_array_new_with_free_func(free_output);
  if (!run_samples(runner, samples, writer, report, job, error) ||
      !qs_npz_writer_finish(writer, error))
    return NULL;
  for (guint i = 0; i < report->outputs->len; i++) {
    QsRunOutput *output = report->outputs->pdata[i];
    output->is_apart = qs_npz_writer_keeps_apart(writer, output->name);
  }
  return g_steal_pointer(&report);
}
