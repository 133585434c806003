#include "core/analysis/calibration/block-fitting.h"

#include "core/engines/runner.h"
#include "core/passes/common/constants.h"
#include "core/quantize/block-layout.h"
#include "core/runtime/cores.h"
#include "core/runtime/thread-pools.h"
#include "core/runtime/view.h"

#include <glib/gi18n-lib.h>

/* The samples run again for each batch of layers whose statistics fit into this. */
#define MAX_BATCH_BYTES ((gsize)768 << 20)

typedef struct {
  const QsConfig *config;
  QsSamples *samples;
  QsRunner *runner;
  QsThreads *threads;
  GPtrArray *layers;   /* of QsNode */
  GHashTable *moments; /* from the handle of an input of the batch's layers */
  QsCalibration *calibration;
} Fitting;

static void
fitting_clear(Fitting *fitting)
{
  g_clear_pointer(&fitting->runner, qs_runner_free);
  g_hash_table_unref(fitting->moments);
  qs_threads_release(fitting->threads);
  g_ptr_array_unref(fitting->layers);
  g_clear_pointer(&fitting->calibration, qs_calibration_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fitting, fitting_clear)

static QsBlockLayout
find_layout(const Fitting *fitting, const QsNode *layer)
{
  QsQuantOptions options = qs_config_resolve_options(fitting->config, layer);

  return qs_find_block_layout(layer, QS_PRECISION_INT4, &options);
}

static gpointer
key_of(const QsNode *layer)
{
  return GUINT_TO_POINTER(qs_node_input(layer, 0)->handle);
}

/* Returns: the index of the first layer behind the batch */
static guint
begin_batch(Fitting *fitting, guint first)
{
  gsize n_bytes = 0;

  g_hash_table_remove_all(fitting->moments);
  for (guint i = first; i < fitting->layers->len; i++) {
    const QsNode *layer = fitting->layers->pdata[i];
    gsize depth = find_layout(fitting, layer).depth, size = qs_moments_size(depth);
    if (size > MAX_BATCH_BYTES || g_hash_table_contains(fitting->moments, key_of(layer)))
      continue;
    if ((n_bytes += size) > MAX_BATCH_BYTES)
      return i;
    g_hash_table_insert(fitting->moments, key_of(layer), qs_moments_new(depth, fitting->threads));
  }
  return fitting->layers->len;
}

static void
observe(const QsValue *value, const QsView *view, gpointer user_data)
{
  QsMoments *moments = g_hash_table_lookup(user_data, GUINT_TO_POINTER(value->handle));
  gint64 count = moments ? qs_shape_count(view->shape) : 0;

  if (count <= 0)
    return;

  g_autofree float *rows = g_new(float, count);
  qs_view_read(view, (QsEncoding){1}, FALSE, rows);
  qs_moments_add(moments, rows, (gsize)count);
}

static gboolean
run_samples(Fitting *fitting, const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(fitting->samples);
  const QsRunHooks hooks = {observe, fitting->moments};
  guint count = qs_samples_count(fitting->samples);

  for (guint i = 0; i < count; i++) {
    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    if (!feeds || !qs_job_report(job, (double)i / count, _("Observing the layers"), error) ||
        !qs_runner_run(fitting->runner, feeds, &hooks, job, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
round_layer(Fitting *fitting, const QsNode *layer, const QsFeedback *feedback, GError **error)
{
  QsValue *weights = qs_node_input(layer, 1);
  QsBlockLayout layout = find_layout(fitting, layer);

  if (!qs_value_data(weights)) {
    layout.is_transposed ^= qs_transpose_swaps_matrix(weights->producer);
    weights = qs_node_input(weights->producer, 0);
  }

  g_autoptr(QsTensor) real = qs_load_real_weight(weights, error);
  GPtrArray *parts =
      real ? qs_round_blocks(&layout, qs_tensor_data(real, NULL), feedback, fitting->threads, error)
           : NULL;
  if (parts)
    qs_calibration_add_blocks(fitting->calibration, layer->id, parts);
  return parts != NULL;
}

static gboolean
round_batch(Fitting *fitting, guint first, guint end, const QsJob *job, GError **error)
{
  g_autoptr(QsFeedback) feedback = NULL;
  const QsMoments *last = NULL;

  for (guint i = first; i < end; i++) {
    const QsNode *layer = fitting->layers->pdata[i];
    QsMoments *moments = g_hash_table_lookup(fitting->moments, key_of(layer));
    if (moments != last) {
      g_clear_pointer(&feedback, qs_feedback_free);
      feedback = moments ? qs_feedback_new(moments) : NULL;
      last = moments;
    }
    if (!qs_job_report(job, (double)(i - first) / (end - first), _("Rounding the weights"),
                       error) ||
        !round_layer(fitting, layer, feedback, error))
      return FALSE;
  }
  return TRUE;
}

QsCalibration *
qs_fit_blocks(const QsModel *model, const QsConfig *config, QsSamples *samples, const QsJob *job,
              GError **error)
{
  guint n_cores = qs_count_cores();
  g_auto(Fitting) fitting = {
      config,
      samples,
      qs_runner_new(model, model->graph, NULL, n_cores, job, error),
      qs_threads_acquire(n_cores),
      g_ptr_array_new(),
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)qs_moments_free),
      qs_calibration_dup_without_blocks(config->calibration)};

  if (!fitting.runner)
    return NULL;
  QS_FOR_EACH_NODE (node, model->graph)
    if (qs_node_takes_feedback(node))
      g_ptr_array_add(fitting.layers, node);
  for (guint first = 0, end, count = fitting.layers->len; first < count; first = end) {
    end = begin_batch(&fitting, first);

    double start = (double)first / count, stop = (double)end / count, middle = (start + stop) / 2;
    QsSubJob part;
    if (!run_samples(&fitting, qs_sub_job_init(&part, job, start, middle), error) ||
        !round_batch(&fitting, first, end, qs_sub_job_init(&part, job, middle, stop), error))
      return NULL;
  }
  return g_steal_pointer(&fitting.calibration);
}
