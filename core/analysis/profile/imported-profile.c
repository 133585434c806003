/* ONNX Runtime names a node that it makes by adding to the name of one that it replaces, or to the
 * name of that node's output. A node without a name is called by its operator and its number. */
#include "core/analysis/profile/imported-profile.h"

#include "core/analysis/common/configured-model.h"
#include "core/engines/placement.h"
#include "core/formats/ort-profile.h"
#include "core/graph/counted.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Returns: (transfer full): from the names that ONNX Runtime starts from to configured handles */
static GHashTable *
list_names(const QsConfigured *configured)
{
  const QsGraph *graph = configured->graph;
  /* The source's handles follow its file, which may not be sorted as an export is. */
  const GPtrArray *in_file = configured->differs ? graph->order : graph->nodes;
  GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  guint number = 0;

  QS_FOR_EACH_NODE (node, graph)
    if (qs_node_output(node, 0))
      g_hash_table_insert(names, g_strdup(qs_node_output(node, 0)->name),
                          GUINT_TO_POINTER(node->handle));
  for (guint i = 0; i < in_file->len; i++) {
    const QsNode *node = in_file->pdata[i];
    if (node->removed || qs_node_is(node, "Constant"))
      continue;
    g_hash_table_insert(
        names, *node->name ? g_strdup(node->name) : g_strdup_printf("%s_%u", node->op, number),
        GUINT_TO_POINTER(node->handle));
    number++;
  }
  return names;
}

/* Returns: (transfer full): a step for each of @nodes; NULL if they are of another graph */
static QsEngineStep *
place_nodes(const QsConfigured *configured, const GPtrArray *nodes)
{
  g_autoptr(GHashTable) names = list_names(configured);
  g_autofree QsEngineStep *steps = g_new(QsEngineStep, nodes->len);
  g_autofree QsStepClues *clues = g_new(QsStepClues, nodes->len);
  guint n_named = 0, n_fitting = 0;

  for (guint i = 0; i < nodes->len; i++) {
    const QsOrtNodeTimes *node = nodes->pdata[i];
    QsHandle named = qs_find_step_name(names, node->name, node->op);
    steps[i] = (QsEngineStep){g_intern_string(node->op), ""};
    clues[i] = (QsStepClues){node->name, named, named, node->input, node->output};
    n_named += named != QS_NO_HANDLE;
  }
  qs_place_steps(configured->graph, clues, steps, nodes->len);
  for (guint i = 0; i < nodes->len; i++)
    n_fitting += steps[i].node != QS_NO_HANDLE && clues[i].output.shape.rank >= 0;
  return n_named > 0 || n_fitting == nodes->len ? g_steal_pointer(&steps) : NULL;
}

/* @placed: (nullable): of the configured graph */
static void
add_time(QsImportedProfile *profile, const QsOrtNodeTimes *node, const QsNode *placed)
{
  guint first = node->run_ms->len > 1;
  double latency_ms =
      qs_summarize(&g_array_index(node->run_ms, double, first), node->run_ms->len - first).median;
  QsHandle handle = placed ? qs_node_main_origin(placed) : QS_NO_HANDLE;

  profile->latency_ms += latency_ms;
  if (handle != QS_NO_HANDLE) {
    profile->node_ms[handle] = fmax(profile->node_ms[handle], 0) + latency_ms;
    return;
  }
  profile->unmatched_ms += latency_ms;
  g_array_append_vals(profile->unmatched,
                      &(QsUnmatchedNode){g_strdup(node->name), g_strdup(node->op), latency_ms}, 1);
}

static int
compare_unmatched(gconstpointer first, gconstpointer second)
{
  const QsUnmatchedNode *a = first, *b = second;

  return (a->latency_ms < b->latency_ms) - (a->latency_ms > b->latency_ms);
}

static void
clear_unmatched(gpointer data)
{
  g_free(((QsUnmatchedNode *)data)->name);
  g_free(((QsUnmatchedNode *)data)->op);
}

static QsImportedProfile *
imported_profile_new(const char *path, guint n_runs, guint n_nodes)
{
  QsImportedProfile *profile = g_atomic_rc_box_new0(QsImportedProfile);

  profile->path = g_strdup(path);
  profile->n_runs = n_runs;
  profile->node_ms = g_new(double, n_nodes + 1);
  for (guint i = 0; i < n_nodes; i++)
    profile->node_ms[i] = NAN;
  profile->unmatched = g_array_new(FALSE, FALSE, sizeof(QsUnmatchedNode));
  g_array_set_clear_func(profile->unmatched, clear_unmatched);
  return profile;
}

QsImportedProfile *
qs_import_profile(const QsModel *model, const QsConfig *config, const char *path, const QsJob *job,
                  GError **error)
{
  guint n_runs = 0;
  g_autoptr(GPtrArray) nodes = qs_ort_profile_read(path, &n_runs, job, error);
  g_autoptr(QsConfigured) configured =
      nodes ? qs_model_apply_config(model, config, job, error) : NULL;

  if (!configured)
    return NULL;

  g_autofree QsEngineStep *steps = place_nodes(configured, nodes);
  if (!steps)
    return QS_FAIL_NULL(error, QS_ERROR_DATA,
                        _("No node of the profile %s can be found in %s. It is of another model"),
                        path, model->path);

  g_autoptr(QsImportedProfile) profile =
      imported_profile_new(path, n_runs, model->graph->nodes->len);
  for (guint i = 0; i < nodes->len; i++)
    add_time(profile, nodes->pdata[i], qs_graph_node(configured->graph, steps[i].node));
  g_array_sort(profile->unmatched, compare_unmatched);
  return g_steal_pointer(&profile);
}

static void
clear_imported_profile(QsImportedProfile *profile)
{
  g_free(profile->path);
  g_free(profile->node_ms);
  g_array_unref(profile->unmatched);
}

QS_DEFINE_COUNTED(QsImportedProfile, qs_imported_profile, clear_imported_profile)
