/* Takes a model through inference, precisions, repairs, a target's passes, a run and an export. */
#include "core/analysis/common/configured-model.h"
#include "core/analysis/inspect/inspect.h"
#include "core/analysis/repair.h"
#include "core/engines/runner.h"
#include "core/formats/onnx/onnx-encode.h"
#include "core/formats/onnx/onnx.h"
#include "core/targets/forms/forms.h"
#include "tests/fuzz/fuzz.h"

/* A few bytes can rightly ask for gigabytes, which would only slow the search. */
#define MAX_ELEMENTS 4096

/* So can a Loop ask for years. */
#define MAX_MICROSECONDS 200000

typedef struct {
  GCancellable *cancellable;
  GAsyncQueue *finished;
} Watch;

static gpointer
cancel_when_late(gpointer data)
{
  const Watch *watch = data;
  if (!g_async_queue_timeout_pop(watch->finished, MAX_MICROSECONDS))
    g_cancellable_cancel(watch->cancellable);
  return NULL;
}

static gboolean
is_small(const QsGraph *graph)
{
  for (guint i = 0; i < graph->values->len; i++) {
    const QsShape *shape = &qs_graph_value(graph, i)->type.shape;
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
      count *= (double)MAX(shape->dims[axis], 1);
    if (count > MAX_ELEMENTS)
      return FALSE;
  }
  return TRUE;
}

static void
run(const QsModel *model, const QsConfig *config, const QsJob *job)
{
  QsTargetChoice target;
  g_autoptr(QsConfigured) tuned = qs_model_apply_config(model, config, job, NULL);
  g_autoptr(QsSamples) samples = qs_samples_new_random(model->graph, 1, NULL);
  if (!tuned || !samples || !qs_target_parse(config->target, &target, NULL))
    return;

  g_autoptr(QsRunner) runner = qs_runner_new(model, tuned->graph, &target, 1, job, NULL);
  if (runner)
    qs_runner_run_samples(runner, samples, 1, NULL, "", job, NULL);
}

static void
convert(const QsModel *model, gboolean to_qdq)
{
  g_autoptr(QsGraph) graph = qs_graph_copy(model->graph);

  if (!to_qdq)
    qs_graph_to_operator_form(graph, &(QsTargetChoice){&qs_target_ort_x64});
  if (!to_qdq || qs_graph_to_qdq_form(graph, NULL))
    qs_encoded_model_free(qs_onnx_encode(model, graph, NULL));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  static const char *const targets[] = {"builtin", "ort-x64", "openvino-npu"};
  g_auto(MemoryFile) file = memory_file_new(data, size);
  g_autoptr(GError) error = NULL;
  g_autoptr(QsModel) model = qs_onnx_read(file.path, NULL, &error);

  g_assert_true(!model != !error);
  if (!model || !is_small(model->graph))
    return 0;

  g_autoptr(QsConfig) config = qs_config_new();
  guint choice = 0;
  for (size_t i = 0; i < size; i++)
    choice += data[i];
  config->default_precision = choice % QS_N_PRECISIONS;
  qs_config_set_target(config, targets[choice % G_N_ELEMENTS(targets)]);

  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  g_autoptr(GAsyncQueue) finished = g_async_queue_new();
  Watch watch = {cancellable, finished};
  const QsJob job = {cancellable};
  GThread *watcher = g_thread_new("watcher", cancel_when_late, &watch);
  g_autoptr(QsInspection) inspection = qs_inspect(model, config, &job, &error);
  g_assert_true(!inspection != !error);
  g_autoptr(QsConfig) repaired =
      choice % 7 == 0 ? qs_repair_all(model, config, NULL, &job, NULL) : NULL;
  run(model, repaired ? repaired : config, &job);
  convert(model, choice % 2);
  g_async_queue_push(finished, &watch);
  g_thread_join(watcher);
  return 0;
}
