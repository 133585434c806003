#include "core/runtime/ops/layers/part.h"

#include "core/runtime/ops/families.h"
#include "core/runtime/plan-private.h"

typedef struct {
  QsOp op;
  QsNode node; /* the owner's, but for its attributes */
  GPtrArray attrs;
  const QsOperator *row;
} Part;

static QsOperand **
copy_operands(QsPlan *plan, QsOperands operands)
{
  QsOperand **copy =
      qs_plan_new_record(plan, MAX(operands.count, QS_MIN_SLOTS) * sizeof(QsOperand *));

  return memcpy(copy, operands.items, operands.count * sizeof(QsOperand *));
}

QsOp *
qs_part_new(QsOp *op, const char *name, QsOperands inputs, QsOperands outputs)
{
  Part *part = qs_plan_new_record(op->plan, sizeof *part);

  part->row = qs_operator_find_plain(name);
  g_assert(part->row);
  part->node = *op->node;
  part->node.attrs = &part->attrs;

  part->op = *op;
  part->op.node = &part->node;
  part->op.variant = part->row->variant;
  part->op.in = copy_operands(op->plan, inputs);
  part->op.out = copy_operands(op->plan, outputs);
  part->op.n_in = inputs.count;
  part->op.n_out = outputs.count;
  part->op.run = NULL;
  part->op.state = NULL;
  return &part->op;
}

void
qs_part_inherit_attrs(QsOp *part, const QsOp *op)
{
  ((Part *)part)->attrs = *op->node->attrs;
}

QsOp *
qs_part_new_like(QsOp *op, const char *name)
{
  QsOp *part =
      qs_part_new(op, name, (QsOperands){op->in, op->n_in}, (QsOperands){op->out, op->n_out});

  qs_part_inherit_attrs(part, op);
  for (guint i = 1; i < op->n_in; i++)
    op->in[i] = NULL;
  return part;
}

/* In front, where it hides an inherited one of that name. */
static QsAttr *
add_attr(QsOp *op, const char *name, QsAttrKind kind)
{
  GPtrArray *attrs = &((Part *)op)->attrs;
  QsAttr *attr = qs_plan_new_record(op->plan, sizeof *attr);
  gpointer *items = qs_plan_new_record(op->plan, (attrs->len + 1) * sizeof *items);

  *attr = (QsAttr){.name = (char *)name, .kind = kind};
  items[0] = attr;
  for (guint i = 0; i < attrs->len; i++)
    items[i + 1] = attrs->pdata[i];
  *attrs = (GPtrArray){items, attrs->len + 1};
  return attr;
}

void
qs_part_set_int(QsOp *part, const char *name, gint64 value)
{
  add_attr(part, name, QS_ATTR_INT)->integer = value;
}

void
qs_part_set_float(QsOp *part, const char *name, float value)
{
  add_attr(part, name, QS_ATTR_FLOAT)->real = value;
}

void
qs_part_set_ints(QsOp *part, const char *name, const gint64 *values, gsize count)
{
  QsAttr *attr = add_attr(part, name, QS_ATTR_INTS);

  attr->count = count;
  attr->ints = qs_plan_new_record(part->plan, (count + 1) * sizeof *values);
  memcpy(attr->ints, values, count * sizeof *values);
}

gboolean
qs_part_bind(QsOp *part)
{
  gboolean has_work = FALSE;

  for (guint i = 0; i < part->n_out; i++)
    has_work |= part->out[i] && part->out[i]->count > 0;
  if (has_work && !((Part *)part)->row->bind(part))
    return FALSE;
  for (guint i = 0; i < part->n_in; i++)
    if (part->in[i] && !qs_plan_use(part->plan, part->in[i], part->error))
      return FALSE;
  part->error = NULL;
  return TRUE;
}

void
qs_part_run(QsOp *part, QsOp *op)
{
  part->fault = NULL;
  if (part->run)
    part->run(part);
  if (part->fault)
    op->fault = part->fault;
}

static void
run_delegate(QsOp *op)
{
  qs_part_run(op->state, op);
}

gboolean
qs_op_bind_main_part(QsOp *op, QsOp *part)
{
  gboolean is_bound = qs_part_bind(part);

  op->kernel = part->kernel;
  return is_bound;
}

gboolean
qs_op_delegate(QsOp *op, QsOp *part)
{
  op->run = run_delegate;
  op->state = part;
  return qs_op_bind_main_part(op, part);
}

QsOperand *
qs_op_add_view(QsOp *op, QsOperand *operand, QsShape shape, gboolean channels_last)
{
  if (!operand)
    return NULL;

  QsOperand *view = qs_plan_new_operand(op->plan, &(QsType){operand->dtype, shape}, channels_last);
  if (!view || view->count != operand->count) {
    qs_op_invalid(op);
    return NULL;
  }
  qs_plan_reserve(op->plan, operand);
  view->block = operand->block;
  view->tensor = operand->tensor ? qs_tensor_ref(operand->tensor) : NULL;
  return view;
}

typedef struct {
  QsTensor *whole;
  gsize offset; /* in bytes */
} Excerpt;

static void
free_excerpt(gpointer excerpt)
{
  qs_tensor_unref(((Excerpt *)excerpt)->whole);
  g_free(excerpt);
}

static gboolean
load_excerpt(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const Excerpt *excerpt = user_data;
  g_autoptr(QsTensor) whole = qs_tensor_dup_loaded(excerpt->whole, error);

  if (whole)
    memcpy(data, (const char *)qs_tensor_data(whole, NULL) + excerpt->offset, tensor->n_bytes);
  return whole != NULL;
}

QsOperand *
qs_op_add_excerpt(QsOp *op, const QsOperand *operand, gsize first, QsShape shape)
{
  QsOperand *part = qs_plan_new_operand(op->plan, &(QsType){operand->dtype, shape}, FALSE);

  if (!part || !operand->tensor || first + part->count > operand->count) {
    qs_op_invalid(op);
    return NULL;
  }
  Excerpt excerpt = {qs_tensor_ref(operand->tensor), first * qs_operand_size(operand)};
  part->tensor = qs_tensor_new_lazy(part->dtype, &shape, load_excerpt,
                                    g_memdup2(&excerpt, sizeof excerpt), free_excerpt, op->error);
  return part->tensor ? part : NULL;
}
