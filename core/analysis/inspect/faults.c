#include "core/analysis/inspect/faults.h"

#include "core/graph/body.h"
#include "core/graph/infer.h"
#include "core/graph/qdq.h"
#include "core/runtime/plan.h"

#include <glib/gi18n-lib.h>
#include <math.h>

static QsFinding *
explain_problem(const QsProblem *problem)
{
  if (problem->kind != QS_PROBLEM_INPUT_DTYPES && problem->kind != QS_PROBLEM_DECLARED_DTYPE) {
    QsFinding *finding = qs_finding_new("invalid-graph", QS_SEVERITY_ERROR, _("Invalid graph"));
    finding->message = g_strdup(problem->message);
    return finding;
  }

  QsFinding *finding = qs_finding_new("dtype-conflict", QS_SEVERITY_ERROR, _("Types conflict"));
  finding->message = g_strjoin(" ", problem->message,
                               problem->kind == QS_PROBLEM_INPUT_DTYPES
                                   ? _("Runtimes refuse such a file. Convert one of the two.")
                                   : _("Runtimes refuse such a file. Correct the declaration."),
                               NULL);
  finding->edge_label = g_strdup_printf("%s ≠ %s", qs_dtype_short_name(problem->found),
                                        qs_dtype_short_name(problem->expected));
  return finding;
}

static void
add_problems(QsGraph *graph, GPtrArray *findings)
{
  g_autoptr(GPtrArray) problems = qs_graph_infer(graph);

  for (guint i = 0; i < problems->len; i++) {
    const QsProblem *problem = g_ptr_array_index(problems, i);
    const QsNode *node = qs_graph_node(graph, problem->node);
    const QsValue *value = qs_graph_value(graph, problem->value);
    QsFinding *finding = explain_problem(problem);

    if (node)
      qs_finding_add_node(finding, qs_node_main_origin(node));
    if (value)
      finding->tensor = value->origin;
    g_ptr_array_add(findings, finding);
  }
}

static void
check_scale(const QsNode *node, GHashTable *seen, GPtrArray *findings)
{
  const QsValue *value = qs_node_input(node, 1);
  QsQuantParams params;

  if (!qs_node_get_quant_params(node, &params) || qs_dtype_bits(params.scale->dtype) < 16 ||
      !g_hash_table_add(seen, (gpointer)value))
    return;
  for (gsize i = 0; i < params.scale->count; i++) {
    double scale = qs_tensor_get(params.scale, i);
    if (scale != 0 && isfinite(scale))
      continue;

    QsFinding *finding = qs_finding_new("invalid-scale", QS_SEVERITY_ERROR, _("Senseless scale"));
    finding->message = g_strdup_printf(
        _("The scale “%s” of “%s” is %g in channel %lu, so its values are lost. Calibration may "
          "have met a constant or non-finite tensor; quantize again."),
        value->name, qs_node_input(node, 0)->name, scale, (unsigned long)i);
    finding->tensor = qs_node_input(node, 0)->origin;
    qs_finding_add_node(finding, qs_node_main_origin(node));
    g_ptr_array_add(findings, finding);
    return;
  }
}

typedef struct {
  GHashTable *by_op;
  GPtrArray *findings;
  QsHandle origin; /* of the node in the main graph that is, or holds, the one in question */
} KernelCheck;

static gboolean
check_kernel(const QsNode *node, gpointer user_data)
{
  const KernelCheck *check = user_data;

  if (qs_runtime_has_kernel(node))
    return FALSE;

  g_autofree char *op = qs_runtime_dup_missing_kernel(node);
  QsFinding *finding = g_hash_table_lookup(check->by_op, op);
  if (!finding) {
    finding = qs_finding_new("unsupported-operator", QS_SEVERITY_NOTE,
                             _("Quantscope cannot run this operator"));
    finding->message = g_strdup_printf(
        _("Quantscope has no kernel for %s, so it cannot run or profile this model. The operator "
          "is drawn, and keeps its place on export."),
        op);
    g_ptr_array_add(check->findings, finding);
    g_hash_table_insert(check->by_op, g_steal_pointer(&op), finding);
  }

  /* There may be very many, and a repeat follows at once. */
  GArray *nodes = finding->nodes;
  if (nodes->len == 0 || g_array_index(nodes, QsHandle, nodes->len - 1) != check->origin)
    g_array_append_val(nodes, check->origin);
  return FALSE;
}

static void
check_weight_files(const QsModel *model, GPtrArray *findings)
{
  if (!model->missing_weights)
    return;

  QsFinding *finding =
      qs_finding_new("missing-weights", QS_SEVERITY_ERROR, _("Weights are missing"));
  finding->message = g_strdup_printf(
      _("%s Without its weights, the model cannot be run or exported, and other findings may be "
        "incomplete."),
      model->missing_weights);
  g_ptr_array_add(findings, finding);
}

void
qs_find_faults(const QsModel *model, QsGraph *configured, GPtrArray *findings)
{
  g_autoptr(GHashTable) seen_scales = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) by_op = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

  check_weight_files(model, findings);
  add_problems(configured, findings);
  QS_FOR_EACH_NODE (node, configured) {
    check_scale(node, seen_scales, findings);
    qs_node_walk(node, check_kernel, &(KernelCheck){by_op, findings, qs_node_main_origin(node)});
  }
}
