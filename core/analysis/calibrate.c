#include "core/analysis/calibrate.h"

#include "core/analysis/common/runner.h"
#include "core/analysis/common/statistics.h"
#include "core/analysis/common/tuned-model.h"
#include "core/graph/body.h"
#include "core/passes/common/constants.h"
#include "core/passes/precision/numerics/filters.h"

#include <float.h>
#include <glib/gi18n-lib.h>

gboolean
qs_needs_calibration(const QsModel *model, const QsConfig *config)
{
  g_autoptr(QsTuned) tuned = qs_model_sketch_config(model, config, NULL);

  return tuned && tuned->needs_calibration;
}

typedef struct {
  const QsGraph *source;
  GPtrArray *statistics; /* of QsStatistics, by source handle; NULL until the value is seen */
  GTree *inner;          /* from the paths of other values to their QsStatistics */
  char *infinite;        /* (nullable): the first tensor that brought an infinity to a layer */
} Observer;

/* A mask is added to a layer's result. An infinity that a layer multiplies is a fault: it spreads
 * to all that follows, where no range can hold it. */
static void
check_factor(Observer *observer, const QsValue *value, const QsStatistics *statistics)
{
  if (observer->infinite || !qs_statistics_have_infinity(statistics))
    return;
  for (guint i = 0; !observer->infinite && i < value->uses->len; i++) {
    QsUse use = qs_value_use(value, i);
    if (use.slot < 2 && qs_node_is_float_layer(use.node))
      observer->infinite = g_strdup(value->name);
  }
}

/* The axis that the layers with weights sum @value over, counted from the end if it is negative;
 * QS_NO_CHANNELS unless there are such layers, and they agree. */
static int
find_channel_axis(const QsValue *value)
{
  int axis = QS_NO_CHANNELS;

  for (guint i = 0; i < value->uses->len; i++) {
    QsUse use = qs_value_use(value, i);
    int own = use.slot == 0 ? qs_input_channel_axis(use.node) : QS_NO_CHANNELS;
    if (own != QS_NO_CHANNELS && axis != QS_NO_CHANNELS && own != axis)
      return QS_NO_CHANNELS;
    axis = own != QS_NO_CHANNELS ? own : axis;
  }
  return axis;
}

/* A value of a subgraph, or of a function that was inlined. */
static void
observe_inner(const char *scope, const QsValue *value, const QsView *view, gpointer user_data)
{
  Observer *observer = user_data;

  if (!qs_dtype_is_tunable(value->type.dtype))
    return;

  g_autofree char *path = qs_value_dup_path(value, scope);
  QsStatistics *statistics = g_tree_lookup(observer->inner, path);
  if (!statistics) {
    statistics = qs_statistics_new(find_channel_axis(value));
    g_tree_insert(observer->inner, g_steal_pointer(&path), statistics);
  }
  qs_statistics_add(statistics, view);
  check_factor(observer, value, statistics);
}

static int
compare_paths(gconstpointer a, gconstpointer b, gpointer unused)
{
  return strcmp(a, b);
}

static gboolean
store_inner(gpointer path, gpointer statistics, gpointer calibration)
{
  if (!qs_calibration_find(calibration, path))
    qs_statistics_store(statistics, calibration, path);
  return FALSE;
}

static void
observe(const QsValue *value, const QsView *view, gpointer user_data)
{
  Observer *observer = user_data;
  const QsValue *original = qs_graph_value(observer->source, value->handle);

  if (!original)
    observe_inner(NULL, value, view, user_data);
  if (!original || !qs_dtype_is_tunable(value->type.dtype))
    return;

  gpointer *statistics = &observer->statistics->pdata[value->handle];
  if (!*statistics)
    *statistics = qs_statistics_new(find_channel_axis(original));
  qs_statistics_add(*statistics, view);
  check_factor(observer, original, *statistics);
}

static gboolean
observe_samples(Observer *observer, QsRunner *runner, QsSamples *samples, const GArray *indices,
                const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  QsRunHooks hooks = {observe, observer, .body_observer = observe_inner};
  guint count = qs_samples_count(samples);

  for (guint i = 0; i < count; i++) {
    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    gboolean ran = feeds && qs_runner_run(runner, feeds, &hooks, job, error);
    g_autofree char *infinite = g_steal_pointer(&observer->infinite);
    if (!ran || !qs_job_report(job, (i + 1.0) / count, _("Calibrating"), error))
      return FALSE;
    if (!infinite)
      continue;

    g_autofree char *sample =
        qs_describe_sample(samples, indices ? g_array_index(indices, guint, i) : i);
    g_set_error(error, QS_ERROR, QS_ERROR_DATA,
                _("Cannot calibrate on %s: “%s” holds an infinity there, which a layer multiplies "
                  "and no 8-bit range can hold. Use other samples."),
                sample, infinite);
    return FALSE;
  }
  return TRUE;
}

/* What the source computes from constants alone is folded, so no run shows it. */
static gboolean
add_folded_ranges(QsCalibration *calibration, const QsRunner *runner, GError **error)
{
  const QsGraph *source = runner->model->graph;

  for (guint i = 0; i < source->values->len; i++) {
    QsValue *value = qs_graph_value(runner->planned_graph, i);
    float min, max;

    if (!value->initializer || !qs_dtype_is_tunable(value->type.dtype) ||
        qs_value_is_weight(qs_graph_value(source, i)) ||
        qs_calibration_find(calibration, value->name))
      continue;
    if (!qs_measure_constant(value, &min, &max, error))
      return FALSE;
    qs_calibration_add(calibration, value->name, MAX(min, -FLT_MAX), MIN(max, FLT_MAX));
  }
  return TRUE;
}

QsCalibration *
qs_calibrate(const QsModel *model, QsSamples *samples, guint n_threads, const QsJob *job,
             GError **error)
{
  return qs_calibrate_on(model, samples, NULL, n_threads, job, error);
}

QsCalibration *
qs_calibrate_on(const QsModel *model, QsSamples *samples, const GArray *indices, guint n_threads,
                const QsJob *job, GError **error)
{
  if (!qs_job_report(job, 0, _("Calibrating"), error))
    return NULL;

  g_autoptr(QsRunner) runner = qs_runner_new(model, model->graph, NULL, n_threads, job, error);
  g_autofree char *hash = runner ? qs_model_dup_hash(model, error) : NULL;
  if (!hash)
    return NULL;

  g_autoptr(GPtrArray) statistics =
      g_ptr_array_new_with_free_func((GDestroyNotify)qs_statistics_free);
  g_ptr_array_set_size(statistics, (gint)model->graph->values->len);
  g_autoptr(GTree) inner =
      g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)qs_statistics_free);
  g_autoptr(QsSamples) used =
      indices ? qs_samples_subset(samples, &g_array_index(indices, guint, 0), indices->len)
              : qs_samples_ref(samples);
  if (!observe_samples(&(Observer){model->graph, statistics, inner}, runner, used, indices, job,
                       error))
    return NULL;

  g_autoptr(QsCalibration) calibration = qs_calibration_new(hash, qs_samples_count(used));
  for (guint i = 0; i < statistics->len; i++)
    if (statistics->pdata[i])
      qs_statistics_store(statistics->pdata[i], calibration, qs_graph_value(model->graph, i)->name);
  g_tree_foreach(inner, store_inner, calibration);
  return add_folded_ranges(calibration, runner, error) ? g_steal_pointer(&calibration) : NULL;
}
