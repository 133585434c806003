/* Inference through subgraphs and local functions. Each body is inferred once for its node, so
 * the time stays linear however deep they nest. */
#include "core/graph/control.h"

#include "core/graph/body.h"
#include "core/graph/infer-private.h"

#include <glib/gi18n-lib.h>

#define FIRST_OPSET_WITHOUT_BATCHED_SCAN 9

static const QsGraph *
find_body(const QsNode *node, const char *name)
{
  const QsAttr *attr = qs_node_attr(node, name);

  return attr ? attr->graph : NULL;
}

static gboolean
has_inputs_from(const QsNode *node, guint first)
{
  for (guint i = first; i < node->inputs->len; i++)
    if (!qs_node_input(node, i))
      return FALSE;
  return TRUE;
}

static gboolean
is_branch(const QsNode *node, const char *name)
{
  const QsGraph *branch = find_body(node, name);

  return branch && qs_graph_n_parameters(branch) == 0 && branch->outputs->len == node->outputs->len;
}

gboolean
qs_node_is_whole_if(const QsNode *node)
{
  return qs_node_input(node, 0) && is_branch(node, "then_branch") && is_branch(node, "else_branch");
}

gboolean
qs_node_is_whole_loop(const QsNode *node)
{
  const QsGraph *body = find_body(node, "body");
  guint n_inputs = MAX(node->inputs->len, QS_LOOP_FIRST_CARRIED);

  return body && has_inputs_from(node, QS_LOOP_FIRST_CARRIED) &&
         qs_graph_n_parameters(body) == n_inputs && body->outputs->len >= n_inputs - 1 &&
         body->outputs->len > node->outputs->len;
}

gboolean
qs_node_get_scan(const QsNode *node, QsScanLayout *layout)
{
  const QsGraph *body = find_body(node, "body");
  guint first = qs_node_opset(node) < FIRST_OPSET_WITHOUT_BATCHED_SCAN;
  gint64 n_inputs = (gint64)node->inputs->len - first;
  gint64 n_scanned = qs_node_get_int(node, "num_scan_inputs", 0);

  if (!body || n_scanned < 1 || n_scanned > n_inputs || !has_inputs_from(node, first))
    return FALSE;
  *layout = (QsScanLayout){first, (guint)(n_inputs - n_scanned), (guint)n_scanned};
  return qs_graph_n_parameters(body) == n_inputs &&
         body->outputs->len >= MAX(layout->n_states, node->outputs->len);
}

gint64
qs_scan_get_entry(const QsNode *node, const char *list, guint index)
{
  gsize count;
  const gint64 *entries = qs_node_get_ints(node, list, &count);

  return index < count ? entries[index] : 0;
}

int
qs_node_find_taken_branch(const QsNode *node)
{
  gint64 condition;

  if (!qs_node_is_whole_if(node) || qs_value_get_ints(qs_node_input(node, 0), &condition, 1) != 1)
    return -1;
  return qs_node_find_body(node, condition ? "then_branch" : "else_branch");
}

QsShape
qs_loop_counter_shape(const QsValue *parameter)
{
  return parameter->declared.shape.rank == 1 ? QS_SHAPE(1) : QS_SHAPE_SCALAR;
}

static const QsType *
result_type(const QsGraph *body, guint index)
{
  return &((const QsValue *)g_ptr_array_index(body->outputs, index))->type;
}

static void
declare_parameter(QsGraph *body, guint index, QsType type, gboolean with_shape)
{
  QsValue *parameter = g_ptr_array_index(body->inputs, index);

  g_clear_pointer(&parameter->initializer, qs_tensor_unref);
  if (type.dtype != QS_DTYPE_UNKNOWN)
    parameter->declared.dtype = type.dtype;
  parameter->declared.shape = with_shape ? type.shape : QS_SHAPE_UNKNOWN;
}

static void
declare_loop(const QsNode *node, QsGraph *body, gboolean as_at_first)
{
  for (guint i = 0; i < QS_LOOP_FIRST_CARRIED; i++)
    declare_parameter(body, i,
                      (QsType){i == 0 ? QS_DTYPE_S64 : QS_DTYPE_BOOL,
                               qs_loop_counter_shape(g_ptr_array_index(body->inputs, i))},
                      TRUE);
  for (guint i = QS_LOOP_FIRST_CARRIED; i < node->inputs->len; i++)
    declare_parameter(body, i, qs_node_input(node, i)->type, as_at_first);
}

/* The type of an input of a Scan, for one entry of the batch where it has one. */
static QsType
get_scan_input(const QsNode *node, const QsScanLayout *layout, guint index)
{
  QsType type = qs_node_input(node, layout->first_input + index)->type;

  if (layout->first_input > 0)
    type.shape = qs_shape_without_axis(&type.shape, 0);
  return type;
}

static void
declare_scan(const QsNode *node, const QsScanLayout *layout, QsGraph *body, gboolean as_at_first)
{
  for (guint i = 0; i < layout->n_states; i++)
    declare_parameter(body, i, get_scan_input(node, layout, i), as_at_first);
  for (guint i = 0; i < layout->n_scanned; i++) {
    QsType type = get_scan_input(node, layout, layout->n_states + i);
    type.shape = qs_shape_without_axis(&type.shape, qs_scan_get_entry(node, "scan_input_axes", i));
    declare_parameter(body, layout->n_states + i, type, TRUE);
  }
}

/* Whether @count results come back in the shapes that their parameters have. */
static gboolean
keeps_shapes(const QsGraph *body, guint first_parameter, guint first_result, guint count)
{
  for (guint i = 0; i < count; i++) {
    const QsValue *parameter = g_ptr_array_index(body->inputs, first_parameter + i);
    if (!qs_shape_equal(&parameter->type.shape, &result_type(body, first_result + i)->shape))
      return FALSE;
  }
  return TRUE;
}

QsGraph *
qs_node_infer_body(const QsNode *node, guint index, gboolean as_at_first, gboolean *holds,
                   GPtrArray **problems)
{
  QsGraph *body = qs_node_bind_body(node, index);
  gboolean repeats = (int)index == qs_node_find_body(node, "body");
  QsScanLayout layout;
  gboolean is_loop = repeats && qs_node_is(node, "Loop") && qs_node_is_whole_loop(node);
  gboolean is_scan = repeats && qs_node_is(node, "Scan") && qs_node_get_scan(node, &layout);

  if (is_loop)
    declare_loop(node, body, as_at_first);
  if (is_scan)
    declare_scan(node, &layout, body, as_at_first);

  g_autoptr(GPtrArray) found = qs_graph_infer(body);
  if (problems)
    *problems = g_steal_pointer(&found);
  *holds = is_loop ? keeps_shapes(body, QS_LOOP_FIRST_CARRIED, 1,
                                  qs_graph_n_parameters(body) - QS_LOOP_FIRST_CARRIED)
                   : !is_scan || keeps_shapes(body, 0, 0, layout.n_states);
  return body;
}

static void
fail_on_counts(QsInference *inference)
{
  qs_infer_fail(inference, _("The inputs and outputs of this %s do not match those of its graph."),
                inference->node->op);
}

static void
infer_call(QsInference *inference)
{
  const QsNode *node = inference->node;
  g_autoptr(GPtrArray) problems = NULL;
  gboolean holds;

  if (node->inputs->len > node->function->body->inputs->len ||
      node->outputs->len > node->function->body->outputs->len) {
    fail_on_counts(inference);
    return;
  }

  g_autoptr(QsGraph) body = qs_node_infer_body(node, 0, TRUE, &holds, &problems);
  for (guint i = 0; i < node->outputs->len; i++)
    *qs_infer_output(inference, i) = *result_type(body, i);
  for (guint i = 0; i < problems->len; i++) {
    const QsProblem *problem = g_ptr_array_index(problems, i);
    if (problem->kind != QS_PROBLEM_DECLARED_DTYPE)
      qs_infer_fail(inference, _("In the function %s: %s"), node->op, problem->message);
  }
}

const QsOpInfo qs_op_call = {QS_DOMAIN_BUILTIN, "call", infer_call, "", QS_OP_FIXED_TYPE};

/* What holds of a value that may have either type. */
static QsType
join(QsType a, const QsType *b)
{
  if (a.dtype == QS_DTYPE_UNKNOWN)
    a.dtype = b->dtype;
  if (a.shape.rank != b->shape.rank)
    a.shape = QS_SHAPE_UNKNOWN;
  for (int i = 0; i < a.shape.rank; i++)
    if (a.shape.dims[i] != b->shape.dims[i])
      a.shape.dims[i] = QS_DIM_UNKNOWN;
  return a;
}

/* A branch may be invalid for shapes with which it is never taken, so its problems are the run's.
 */
void
qs_infer_if(QsInference *inference)
{
  const QsNode *node = inference->node;
  int taken = qs_node_find_taken_branch(node);
  gboolean holds;

  if (!qs_node_is_whole_if(node)) {
    fail_on_counts(inference);
    return;
  }

  int first = taken >= 0 ? taken : qs_node_find_body(node, "then_branch");
  g_autoptr(QsGraph) branch = qs_node_infer_body(node, (guint)first, TRUE, &holds, NULL);
  g_autoptr(QsGraph) other =
      taken >= 0 ? NULL
                 : qs_node_infer_body(node, (guint)qs_node_find_body(node, "else_branch"), TRUE,
                                      &holds, NULL);
  for (guint i = 0; i < node->outputs->len; i++)
    *qs_infer_output(inference, i) =
        join(*result_type(branch, i), result_type(other ? other : branch, i));
}

static QsType
get_result(const QsGraph *body, guint index, gboolean holds)
{
  const QsType *type = result_type(body, index);

  return (QsType){type->dtype, holds ? type->shape : QS_SHAPE_UNKNOWN};
}

void
qs_infer_loop(QsInference *inference)
{
  const QsNode *node = inference->node;
  gboolean holds;

  if (!qs_node_is_whole_loop(node)) {
    fail_on_counts(inference);
    return;
  }

  g_autoptr(QsGraph) body =
      qs_node_infer_body(node, (guint)qs_node_find_body(node, "body"), TRUE, &holds, NULL);
  for (guint i = 0; i < node->outputs->len; i++) {
    const QsValue *initial = qs_node_input(node, QS_LOOP_FIRST_CARRIED + i);
    QsType type = get_result(body, 1 + i, holds);

    if (initial)
      type = join(initial->type, &type);
    else
      type.shape = qs_shape_with_axis(&type.shape, 0, QS_DIM_UNKNOWN);
    *qs_infer_output(inference, i) = type;
  }
}

void
qs_infer_scan(QsInference *inference)
{
  const QsNode *node = inference->node;
  QsScanLayout layout;
  gboolean holds;

  if (!qs_node_get_scan(node, &layout)) {
    fail_on_counts(inference);
    return;
  }

  g_autoptr(QsGraph) body =
      qs_node_infer_body(node, (guint)qs_node_find_body(node, "body"), TRUE, &holds, NULL);
  const QsShape *batched = &qs_node_input(node, layout.first_input + layout.n_states)->type.shape;
  QsShape scanned = get_scan_input(node, &layout, layout.n_states).shape;
  int axis = qs_shape_axis(&scanned, qs_scan_get_entry(node, "scan_input_axes", 0));

  for (guint i = 0; i < node->outputs->len; i++) {
    QsType type = get_result(body, i, holds);

    if (i >= layout.n_states)
      type.shape = qs_shape_with_axis(
          &type.shape, qs_scan_get_entry(node, "scan_output_axes", i - layout.n_states),
          axis < 0 ? QS_DIM_UNKNOWN : scanned.dims[axis]);
    if (layout.first_input > 0)
      type.shape =
          qs_shape_with_axis(&type.shape, 0, batched->rank > 0 ? batched->dims[0] : QS_DIM_UNKNOWN);
    *qs_infer_output(inference, i) = type;
  }
}
