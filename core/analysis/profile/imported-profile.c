/* ONNX Runtime names a node that it makes by adding to the name of one that it replaces, or to the
 * name of that node's output. A node without a name is called by its operator and its number. */
#include "core/analysis/profile/imported-profile.h"

#include "core/analysis/common/configured-model.h"
#include "core/analysis/common/status.h"
#include "core/engines/timing.h"
#include "core/formats/ort-profile.h"
#include "core/graph/counted.h"
#include "core/runtime/plan.h"

#include <glib/gi18n-lib.h>
#include <math.h>

static void
add_name(GHashTable *names, char *name, QsHandle handle)
{
  if (handle == QS_NO_HANDLE)
    g_free(name);
  else
    g_hash_table_insert(names, name, GUINT_TO_POINTER(handle));
}

/* Returns: (transfer full): from the names that ONNX Runtime starts from to source handles */
static GHashTable *
list_names(const QsGraph *source, const QsGraph *configured, const QsGraph *fused)
{
  GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autofree const QsNode **carriers = qs_find_carriers(source, fused);
  guint number = 0;

  /* A step that is named after its output has its time at its main node, as ours do. */
  QS_FOR_EACH_NODE (node, configured) {
    QsHandle origin = qs_node_main_origin(node);
    if (origin != QS_NO_HANDLE && qs_node_output(node, 0))
      add_name(names, g_strdup(qs_node_output(node, 0)->name),
               carriers[origin] ? qs_node_main_origin(carriers[origin]) : origin);
  }
  QS_FOR_EACH_NODE (node, configured) {
    if (qs_node_is(node, "Constant"))
      continue;
    add_name(names, *node->name ? g_strdup(node->name) : g_strdup_printf("%s_%u", node->op, number),
             qs_node_main_origin(node));
    number++;
  }
  return names;
}

/* The longest known name that @node's name starts with, up to a "/" or "_". */
static QsHandle
find_source_node(GHashTable *names, const QsOrtNodeTimes *node)
{
  g_autofree char *name =
      g_strdup(node->name + (g_str_has_prefix(node->name, "fused ") ? strlen("fused ") : 0));
  gpointer handle;

  for (gsize whole = strlen(name), length = whole; length > 0; length--) {
    if (name[length] != 0 && name[length] != '/' && name[length] != '_')
      continue;
    name[length] = 0;
    /* "Transpose_token_7" is new, even if the model has a node called "Transpose". */
    if ((length == whole || !g_str_equal(name, node->op)) &&
        g_hash_table_lookup_extended(names, name, NULL, &handle))
      return GPOINTER_TO_UINT(handle);
  }
  return QS_NO_HANDLE;
}

static void
place_node(QsImportedProfile *profile, GHashTable *names, const QsOrtNodeTimes *node)
{
  guint first = node->run_ms->len > 1;
  double latency_ms =
      qs_summarize(&g_array_index(node->run_ms, double, first), node->run_ms->len - first).median;
  QsHandle handle = find_source_node(names, node);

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
  QsTargetChoice target = config->parsed_target;
  guint n_runs = 0;
  g_autoptr(GPtrArray) nodes = qs_ort_profile_read(path, &n_runs, job, error);

  if (!nodes || (!target.target->writes_profiles && !qs_target_parse(NULL, &target, error)))
    return NULL;

  g_autoptr(QsConfigured) configured = qs_model_apply_config(model, config, job, error);
  g_autoptr(QsGraph) fused = configured ? qs_target_apply(&target, configured->graph,
                                                          qs_runtime_evaluate, NULL, job, error)
                                        : NULL;
  if (!fused)
    return NULL;

  g_autoptr(GHashTable) names = list_names(model->graph, configured->graph, fused);
  g_autoptr(QsImportedProfile) profile =
      imported_profile_new(path, n_runs, model->graph->nodes->len);
  for (guint i = 0; i < nodes->len; i++)
    place_node(profile, names, g_ptr_array_index(nodes, i));
  if (profile->unmatched->len == nodes->len)
    return QS_FAIL_NULL(
        error, QS_ERROR_DATA,
        _("No node of the profile %s can be found in %s. It is of another model, or the "
          "model’s nodes have no names"),
        path, model->path);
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
