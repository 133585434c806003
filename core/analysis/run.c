#include "core/analysis/run.h"

#include "core/analysis/common/configured-model.h"
#include "core/analysis/export.h"
#include "core/engines/runner.h"
#include "core/formats/npz-writer.h"
#include "core/targets/saturation.h"

#include <glib/gi18n-lib.h>

/* A runtime's time for a sample takes a run of its own, without the pipe. */
#define MAX_TIMED_IN_ENGINE 16

/* One of the two is set. */
typedef struct {
  QsRunner *runner;
  QsEngineSession *session;
} Place;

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
write_outputs(const GPtrArray *outputs, const GPtrArray *tensors, QsNpzWriter *writer,
              QsRunReport *report, GError **error)
{
  gboolean is_first_sample = report->outputs->len == 0;

  for (guint i = 0; i < outputs->len; i++) {
    const QsValue *value = g_ptr_array_index(outputs, i);
    guint first;

    /* A file may list an output twice. */
    if (g_ptr_array_find((GPtrArray *)outputs, value, &first) && first < i)
      continue;

    QsTensor *tensor = tensors->pdata[i];
    if (!qs_npz_writer_append(writer, value->name, tensor, error))
      return FALSE;
    if (is_first_sample) {
      QsRunOutput output = {g_strdup(value->name), {tensor->dtype, tensor->shape}};
      g_ptr_array_add(report->outputs, g_memdup2(&output, sizeof output));
    }
  }
  return TRUE;
}

/* Appends to @times, if it takes one. Returns: (transfer full): the outputs */
static GPtrArray *
run_sample(Place place, GPtrArray *feeds, GArray *times, const QsJob *job, GError **error)
{
  double ms;

  if (place.session) {
    g_autoptr(GPtrArray) outputs = qs_engine_session_run(place.session, feeds, job, error);
    if (!outputs || times->len == MAX_TIMED_IN_ENGINE)
      return g_steal_pointer(&outputs);
    if (!qs_engine_session_time(place.session, feeds, 1, &ms, job, error))
      return NULL;
    g_array_append_val(times, ms);
    return g_steal_pointer(&outputs);
  }
  if (!qs_runner_prepare(place.runner, feeds, job, error))
    return NULL;

  double start = qs_now_ms();
  if (!qs_runner_run(place.runner, feeds, NULL, job, error))
    return NULL;
  ms = qs_now_ms() - start;
  g_array_append_val(times, ms);
  return qs_runner_dup_outputs(place.runner, error);
}

static gboolean
run_samples(Place place, const QsGraph *graph, QsSamples *samples, QsNpzWriter *writer,
            QsRunReport *report, const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));

  for (guint i = 0; i < report->n_samples; i++) {
    if (!qs_job_report(job, (double)i / report->n_samples, _("Running"), error))
      return FALSE;

    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    g_autoptr(GPtrArray) tensors = feeds ? run_sample(place, feeds, times, job, error) : NULL;
    if (!tensors || !write_outputs(graph->outputs, tensors, writer, report, error))
      return FALSE;
  }
  for (guint i = 0; i < times->len; i++)
    report->mean_ms += g_array_index(times, double, i) / times->len;
  report->median_ms = qs_summarize(&g_array_index(times, double, 0), times->len).median;
  return TRUE;
}

static gboolean
choose_own_target(const QsRunOptions *options, QsTargetChoice *target, GError **error)
{
  const char *name =
      !options->target && options->emulate_saturation ? qs_target_ort_x64.name : options->target;

  *target = (QsTargetChoice){&qs_target_builtin};
  if (name && !qs_target_parse(name, target, error))
    return FALSE;
  if (options->unfused)
    *target = (QsTargetChoice){&qs_target_unfused};
  return TRUE;
}

QsRunReport *
qs_run(const QsModel *model, const QsConfig *config, QsSamples *samples,
       const QsRunOptions *options, const char *path, const QsJob *job, GError **error)
{
  QsTargetChoice target = config->parsed_target;
  g_autoptr(QsEngine) engine = qs_engine_open(options->engine, &target, job, error);
  gboolean is_ours = engine && qs_engine_info_is_builtin(qs_engine_info(engine));

  if (!engine || (is_ours && !choose_own_target(options, &target, error)))
    return NULL;

  g_autoptr(QsConfigured) configured = qs_model_apply_calibrated(model, config, job, error);
  g_autoptr(QsRunner) runner =
      configured && is_ours
          ? qs_runner_new(model, configured->graph, &target, options->n_threads, job, error)
          : NULL;
  g_autoptr(QsGraph) exported =
      configured && !is_ours ? qs_export_dup_default_graph(configured->graph, &target, job, error)
                             : NULL;
  g_autoptr(QsEngineSession) session =
      exported ? qs_engine_load(engine, model, exported, options->n_threads, 0, job, error) : NULL;
  g_autoptr(QsNpzWriter) writer =
      runner || session ? qs_npz_writer_new(path, qs_samples_are_stacked(samples), error) : NULL;
  if (!writer)
    return NULL;
  if (runner && options->emulate_saturation)
    qs_graph_mark_saturation(runner->graph);

  g_autoptr(QsRunReport) report = g_new0(QsRunReport, 1);
  report->target = qs_target_choice_to_string(&target);
  report->engine = *qs_engine_info(engine);
  report->n_samples = qs_samples_count(samples);
  report->outputs = g_ptr_array_new_with_free_func(free_output);
  if (!run_samples((Place){runner, session}, runner ? runner->graph : exported, samples, writer,
                   report, job, error) ||
      !qs_npz_writer_finish(writer, error))
    return NULL;
  for (guint i = 0; i < report->outputs->len; i++) {
    QsRunOutput *output = report->outputs->pdata[i];
    output->is_apart = qs_npz_writer_keeps_apart(writer, output->name);
  }
  return g_steal_pointer(&report);
}
