/* Turns a node into steps: checks it against its operator's signature, chooses layouts, converts
 * types, and calls the binder. */
#include "core/graph/ops.h"
#include "core/graph/text.h"
#include "core/runtime/convert.h"
#include "core/runtime/loop.h"
#include "core/runtime/plan-private.h"
#include "core/runtime/signature.h"

static QsPlanStep *
new_step(QsPlan *plan, const QsNode *node, GError **error)
{
  QsPlanStep *step = qs_plan_new_record(plan, sizeof *step);
  guint n_in = qs_node_n_reads(node), n_out = node->outputs->len;

  step->info.node = node;
  step->op = (QsOp){
      .node = node,
      .kernels = plan->kernels,
      .threads = plan->threads,
      .in = qs_plan_new_record(plan, MAX(n_in, QS_MIN_SLOTS) * sizeof(QsOperand *)),
      .out = qs_plan_new_record(plan, MAX(n_out, QS_MIN_SLOTS) * sizeof(QsOperand *)),
      .n_in = n_in,
      .n_out = n_out,
      .kernel = "none",
      .plan = plan,
      .error = error,
  };
  return step;
}

static void
append_step(QsPlan *plan, QsPlanStep *step)
{
  step->info.kernel = step->op.kernel;
  step->op.error = NULL;
  step->index = plan->steps->len;
  g_ptr_array_add(plan->steps, step);
}

static QsOperand *
new_operand(QsOp *op, QsDtype dtype, const QsShape *shape, gboolean channels_last)
{
  QsOperand *operand = qs_plan_new_operand(op->plan, &(QsType){dtype, *shape}, channels_last);

  if (!operand)
    qs_op_too_large(op);
  return operand;
}

QsOperand *
qs_plan_find_operand(QsPlan *plan, const QsValue *value, GError **error)
{
  QsOperand *operand = g_hash_table_lookup(plan->values, value);
  QsTensor *tensor = qs_value_data(value);

  if (!operand && tensor &&
      (operand = qs_plan_new_operand(plan, &(QsType){tensor->dtype, tensor->shape}, FALSE))) {
    operand->tensor = qs_tensor_ref(tensor);
    g_hash_table_insert(plan->values, (gpointer)value, operand);
  }
  if (!operand) {
    g_autofree char *name = qs_text_printable(value->name);
    qs_set_error(error, QS_ERROR_MODEL, _("Nothing gives “%s” any numbers."), name);
  }
  return operand;
}

QsOperand *
qs_plan_arrange(QsPlan *plan, const QsNode *node, QsOperand *operand, gboolean channels_last,
                GError **error)
{
  if (operand->channels_last == channels_last || !qs_shape_has_two_layouts(&operand->shape))
    return operand;
  if (operand->twin)
    return operand->twin;

  QsPlanStep *step = new_step(plan, node, error);
  QsOp *op = &step->op;
  QsOperand *twin = new_operand(op, operand->dtype, &operand->shape, channels_last);
  if (!twin || !qs_copy_init(qs_op_start_copy(op, "transpose_"), op, twin, operand) ||
      !qs_plan_use(plan, operand, error))
    return NULL;

  if (operand->tensor) {
    twin->tensor = qs_tensor_new(twin->dtype, &twin->shape, error);
    if (!twin->tensor)
      return NULL;
    twin->data = qs_tensor_edit(twin->tensor);
    op->run(op);
  } else {
    qs_plan_reserve(plan, twin);
    step->info.changes_layout = TRUE;
    append_step(plan, step);
  }
  operand->twin = twin;
  return twin;
}

/* Whether a tensor of a lower rank can broadcast into a channels-last one just as it is. */
static gboolean
suits_both_layouts(const QsShape *shape, int rank)
{
  return shape->rank != rank - 1 || shape->rank < 2 || shape->dims[0] == 1 ||
         qs_shape_count_range(shape, 1, shape->rank) == 1;
}

static gboolean
shares_channels_last(const QsOp *op, const QsType *result)
{
  gboolean found = FALSE;

  for (guint i = 0; i < op->n_in; i++) {
    const QsOperand *x = op->in[i];
    if (!x)
      continue;
    if (qs_dtype_bits(x->dtype) < 8 || !suits_both_layouts(&x->shape, result->shape.rank))
      return FALSE;
    found |= x->channels_last && x->shape.rank == result->shape.rank;
  }
  return found && qs_dtype_bits(result->dtype) >= 8;
}

static const QsType *
find_first_result(const QsNode *node)
{
  static const QsType none = {QS_DTYPE_UNKNOWN, {QS_RANK_UNKNOWN}};

  for (guint i = 0; i < node->outputs->len; i++)
    if (qs_node_output(node, i))
      return &qs_node_output(node, i)->type;
  return &none;
}

/* Sets op->in, after any steps that change layouts. */
static gboolean
arrange_inputs(QsOp *op, const QsOperator *row, gboolean *channels_last)
{
  const QsType *result = find_first_result(op->node);

  for (guint i = 0; i < op->n_in; i++) {
    const QsValue *value = qs_node_read(op->node, i);
    if (value && qs_operator_input(row, i).is_operand &&
        !(op->in[i] = qs_plan_find_operand(op->plan, value, op->error)))
      return FALSE;
  }
  *channels_last = row->layout == QS_LAYOUT_IMAGE ||
                   (row->layout == QS_LAYOUT_SHARED && shares_channels_last(op, result));

  for (guint i = 0; i < op->n_in && row->layout != QS_LAYOUT_STRIDED; i++) {
    if (!op->in[i])
      continue;
    gboolean follows = row->layout == QS_LAYOUT_IMAGE ? qs_operator_input(row, i).is_image
                                                      : op->in[i]->shape.rank == result->shape.rank;
    op->in[i] =
        qs_plan_arrange(op->plan, op->node, op->in[i], *channels_last && follows, op->error);
    if (!op->in[i])
      return FALSE;
  }
  return TRUE;
}

static gboolean
load_widened(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const QsTensor *narrow = user_data;
  g_autoptr(QsTensor) copy = qs_tensor_new(narrow->dtype, &narrow->shape, error);

  if (!copy || !qs_tensor_read(narrow, qs_tensor_edit(copy), error))
    return FALSE;
  qs_convert(qs_kernels_get(), narrow->dtype, qs_tensor_edit(copy), tensor->dtype, data,
             tensor->count);
  return TRUE;
}

static gboolean
widen_input(QsPlanStep *step, guint slot, char kind)
{
  QsOp *op = &step->op;
  QsOperand *x = op->in[slot];
  QsDtype dtype = qs_working_type(kind, x->dtype);

  if (dtype == x->dtype)
    return TRUE;
  if (x->wide && x->wide->dtype != dtype)
    x->wide = NULL;
  op->in[slot] = x->wide ? x->wide : new_operand(op, dtype, &x->shape, x->channels_last);
  if (!op->in[slot])
    return FALSE;

  if (!x->tensor) {
    step->widenings[step->n_widenings++] = (QsConversion){x, op->in[slot]};
  } else if (!x->wide) {
    x->wide = op->in[slot];
    x->wide->narrow = x;
    x->wide->tensor = qs_tensor_new_lazy(dtype, &x->shape, load_widened, qs_tensor_ref(x->tensor),
                                         (GDestroyNotify)qs_tensor_unref, op->error);
  }
  return !x->tensor || x->wide->tensor;
}

static QsOperand *
new_result(QsOp *op, QsDtype dtype, const QsShape *shape, gboolean channels_last)
{
  return qs_shape_is_static(shape) ? new_operand(op, dtype, shape, channels_last)
                                   : qs_plan_new_open_operand(op->plan, dtype);
}

static gboolean
add_output(QsPlanStep *step, guint slot, char kind, gboolean channels_last)
{
  QsOp *op = &step->op;
  const QsValue *value = qs_node_output(op->node, slot);
  QsDtype dtype = qs_working_type(kind, value->type.dtype);
  QsOperand *y = new_result(op, value->type.dtype, &value->type.shape, channels_last);

  if (!y)
    return FALSE;
  g_hash_table_insert(op->plan->values, (gpointer)value, y);
  op->out[slot] = step->results[slot] = y;
  if (dtype == y->dtype)
    return TRUE;
  op->out[slot] = new_result(op, dtype, &value->type.shape, channels_last);
  step->narrowings[step->n_narrowings++] = (QsConversion){op->out[slot], y};
  return op->out[slot] != NULL;
}

/* A binder that has packed a constant sets its slot to NULL, so that it is never loaded. */
static gboolean
reserve_operands(QsPlanStep *step)
{
  QsOp *op = &step->op;

  for (guint i = 0; i < op->n_in && op->run; i++)
    if (op->in[i] && !qs_plan_use(op->plan, op->in[i], op->error))
      return FALSE;
  for (guint i = 0; i < step->n_widenings; i++) {
    qs_plan_reserve(op->plan, step->widenings[i].from);
    qs_plan_reserve(op->plan, step->widenings[i].to);
  }
  for (guint i = 0; i < step->n_narrowings; i++)
    if (!qs_plan_use(op->plan, step->narrowings[i].from, op->error))
      return FALSE;
  for (guint i = 0; i < op->n_out; i++)
    if (op->out[i]) {
      qs_plan_reserve(op->plan, op->out[i]);
      qs_plan_reserve(op->plan, step->results[i]);
    }
  return TRUE;
}

static gboolean
refuse_attribute(const QsOp *op)
{
  g_autofree char *name = qs_text_printable(qs_node_find_unknown_attr(op->node)->name);
  g_autofree char *reason = g_strdup_printf(_("its kernel does not know the attribute “%s”"), name);

  return qs_op_unsupported(op, reason);
}

gboolean
qs_plan_add_node(QsPlan *plan, const QsNode *node, GError **error)
{
  const QsOperator *row = qs_operator_find(node);
  QsPlanStep *step = new_step(plan, node, error);
  QsOp *op = &step->op;
  gboolean channels_last, has_work = FALSE;

  if (!row)
    return qs_op_unsupported(op, _("there is no kernel for this operator"));
  if (!qs_runtime_has_kernel(node))
    return refuse_attribute(op);
  if (!qs_op_check_signature(op, row) || !arrange_inputs(op, row, &channels_last))
    return FALSE;

  op->variant = row->variant;
  step->widenings = qs_plan_new_record(plan, op->n_in * sizeof(QsConversion));
  step->narrowings = qs_plan_new_record(plan, op->n_out * sizeof(QsConversion));
  step->results = qs_plan_new_record(plan, op->n_out * sizeof(QsOperand *));
  for (guint i = 0; i < op->n_in; i++)
    if (op->in[i] && !widen_input(step, i, qs_operator_input(row, i).kind))
      return FALSE;
  for (guint i = 0; i < op->n_out; i++) {
    if (qs_node_output(node, i) &&
        !add_output(step, i, qs_operator_output(row, i).kind, channels_last))
      return FALSE;
    has_work |= op->out[i] && (op->out[i]->count > 0 || qs_operator_output(row, i).is_open);
  }

  if ((has_work && !row->bind(op)) || !reserve_operands(step))
    return FALSE;
  append_step(plan, step);
  return TRUE;
}
