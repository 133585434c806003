/* Binds a recurrent layer. */
#include "core/runtime/ops/layers/recurrent.h"

#include "core/runtime/ops/families.h"
#include "core/targets/saturation.h"

#include <math.h>

/* The activations that take a parameter use up its list in turn. */
static void
take_parameter(const QsNode *node, const char *name, gsize *n_taken, float *parameter)
{
  const QsAttr *list = qs_node_attr(node, name);

  if (list && list->floats && *n_taken < list->count)
    *parameter = list->floats[(*n_taken)++];
}

static gboolean
read_activation(const QsOp *op, const char *name, gsize n_taken[2], QsUnary *function)
{
  int n_parameters = qs_function_find(name, function);

  if (n_parameters > 0)
    take_parameter(op->node, "activation_alpha", &n_taken[0], &function->alpha);
  if (n_parameters > 1)
    take_parameter(op->node, "activation_beta", &n_taken[1], &function->beta);
  return n_parameters >= 0 || qs_op_unsupported(op, _("there is no kernel for its activation"));
}

static gboolean
bind_activations(QsRecurrent *r, const QsOp *op)
{
  gsize n_functions = (gsize)MAX(op->variant - 1, 1), n_names, n_taken[2] = {0};
  const char *const *names = qs_node_get_strings(op->node, "activations", &n_names);
  float clip = qs_node_get_float(op->node, "clip", INFINITY);

  if (n_names > 0 && n_names < n_functions * r->n_directions)
    return qs_op_invalid(op);
  for (gsize i = 0; i < n_functions * r->n_directions; i++) {
    const char *usual = i % n_functions == 0 && op->variant != RNN ? "Sigmoid" : "Tanh";
    if (!read_activation(op, n_names > 0 ? names[i] : usual, n_taken,
                         &r->directions[i / n_functions].functions[i % n_functions]))
      return FALSE;
  }
  if (isfinite(clip))
    r->clip = (QsUnary){QS_UNARY_CLAMP, -clip, clip};
  return TRUE;
}

static gboolean
has_shape(const QsOperand *operand, QsShape shape)
{
  return !operand || qs_shape_equal(&operand->shape, &shape);
}

static gboolean
is_quantized(const QsOp *op)
{
  return op->in[IN_W]->dtype != QS_DTYPE_F32;
}

static QsShape
shape_weights(const QsOp *op, gint64 width, gint64 depth)
{
  gint64 directions = (gint64)((const QsRecurrent *)op->state)->n_directions;

  return is_quantized(op) ? QS_SHAPE(directions, depth, width) : QS_SHAPE(directions, width, depth);
}

static gboolean
bind_sizes(QsRecurrent *r, const QsOp *op)
{
  const QsShape *x = &op->in[IN_X]->shape, *weights = &op->in[IN_R]->shape;

  if (x->rank != 3 || weights->rank != 3 || op->in[IN_R]->count == 0 || op->in[IN_W]->count == 0)
    return qs_op_invalid(op);
  gint64 steps = x->dims[r->is_batch_first], batch = x->dims[!r->is_batch_first];
  gint64 directions = (gint64)r->n_directions, size = weights->dims[is_quantized(op) ? 1 : 2],
         width = op->variant * size;
  QsShape state =
      r->is_batch_first ? QS_SHAPE(batch, directions, size) : QS_SHAPE(directions, batch, size);

  r->n_steps = (gsize)steps;
  r->n_sequences = (gsize)batch;
  r->size = (gsize)size;
  return (has_shape(op->in[IN_W], shape_weights(op, width, x->dims[2])) &&
          has_shape(op->in[IN_R], shape_weights(op, width, size)) &&
          has_shape(op->in[IN_BIAS], QS_SHAPE(directions, 2 * width)) &&
          has_shape(op->in[IN_LENGTHS], QS_SHAPE(batch)) && has_shape(op->in[IN_HIDDEN], state) &&
          has_shape(op->in[IN_CELL], state) &&
          has_shape(op->in[IN_PEEPHOLES], QS_SHAPE(directions, 3 * size)) &&
          (!op->out[0] ||
           qs_operand_has_count(op->out[0], QS_SHAPE(steps, directions, batch, size))) &&
          has_shape(op->out[1], state) && has_shape(op->out[2], state)) ||
         qs_op_invalid(op);
}

/* @y gets @x times the weights in @slot, from those of column @first on. Returns: (nullable) */
static QsOp *
add_product(QsOp *op, QsOperand *x, guint slot, gsize first, QsOperand *y)
{
  gint64 depth = x->shape.dims[1], width = y->shape.dims[1];
  QsOperand *w =
      qs_op_add_excerpt(op, op->in[slot], first * (gsize)depth,
                        is_quantized(op) ? QS_SHAPE(depth, width) : QS_SHAPE(width, depth));
  QsOperand *encoding[2] = {NULL};

  for (guint i = 0; w && is_quantized(op) && i < 2; i++) {
    const QsOperand *all = op->in[(slot == IN_W ? IN_W_SCALE : IN_R_SCALE) + i];
    gsize count = all->count / ((const QsRecurrent *)op->state)->n_directions;
    if (!(encoding[i] =
              qs_op_add_excerpt(op, all, first / (gsize)width * count, QS_SHAPE((gint64)count))))
      return NULL;
  }
  if (!w)
    return NULL;
  QsOp *product = qs_part_new(op, is_quantized(op) ? "DynamicQuantizeMatMul" : "Gemm",
                              QS_OPERANDS(x, w, encoding[0], encoding[1]), QS_OPERANDS(y));
  if (is_quantized(op))
    qs_part_set_int(product, QS_ATTR_SATURATES, qs_node_get_int(op->node, QS_ATTR_SATURATES, 0));
  else
    qs_part_set_int(product, "transB", 1);
  return qs_part_bind(product) ? product : NULL;
}

static gboolean
add_rows(QsOp *op, gsize n_rows, gsize length, QsOperand **rows)
{
  *rows = qs_op_add_scratch(op, QS_DTYPE_F32, QS_SHAPE((gint64)n_rows, (gint64)length));
  return *rows != NULL;
}

static gboolean
bind_products(QsRecurrent *r, QsOp *op)
{
  gsize n = r->size, width = (gsize)op->variant * n;
  gboolean resets_first =
      op->variant == GRU && !qs_node_get_int(op->node, "linear_before_reset", 0);

  if (!add_rows(op, r->n_steps * r->n_sequences, width, &r->inputs) ||
      !add_rows(op, r->n_sequences, n, &r->hidden) || !add_rows(op, r->n_sequences, n, &r->cell) ||
      !add_rows(op, r->n_sequences, resets_first ? 2 * n : width, &r->recurrence) ||
      (resets_first && !add_rows(op, r->n_sequences, n, &r->candidates)))
    return FALSE;
  QsOperand *x = qs_op_add_view(
      op, op->in[IN_X], QS_SHAPE(r->inputs->shape.dims[0], op->in[IN_X]->shape.dims[2]), FALSE);
  if (!x)
    return FALSE;

  for (gsize d = 0; d < r->n_directions; d++) {
    QsDirection *direction = &r->directions[d];
    if (!(direction->project = add_product(op, x, IN_W, d * width, r->inputs)) ||
        !(direction->recur = add_product(op, r->hidden, IN_R, d * width, r->recurrence)) ||
        (resets_first && !(direction->candidate =
                               add_product(op, r->cell, IN_R, d * width + 2 * n, r->candidates))))
      return FALSE;
  }
  op->in[IN_W] = op->in[IN_R] = NULL;
  return TRUE;
}

static gboolean
bind_recurrent(QsOp *op)
{
  QsRecurrent *r = qs_op_start(op, "recurrent_", qs_recurrent_run, sizeof *r);
  int direction = qs_op_get_choice(op, "direction", "forward reverse bidirectional");

  r->n_directions = direction == 2 ? 2 : 1;
  r->directions[0].is_reversed = direction == 1;
  r->directions[1] = (QsDirection){1, .is_reversed = TRUE};
  r->is_batch_first = qs_node_get_int(op->node, "layout", 0) != 0;
  r->couples_gates = qs_node_get_int(op->node, "input_forget", 0) != 0;
  return direction >= 0 && bind_sizes(r, op) && bind_activations(r, op) && bind_products(r, op);
}

const QsOperator qs_recurrent_operators[] = {
    {"DynamicQuantizeLSTM", bind_recurrent, "f q! q! f? i? f? f? f? f! q! f! q! > f? f? f?",
     QS_LAYOUT_PLAIN, LSTM},
    {"GRU", bind_recurrent, "f f! f! f? i? f? > f? f?", QS_LAYOUT_PLAIN, GRU},
    {"LSTM", bind_recurrent, "f f! f! f? i? f? f? f? > f? f? f?", QS_LAYOUT_PLAIN, LSTM},
    {"RNN", bind_recurrent, "f f! f! f? i? f? > f? f?", QS_LAYOUT_PLAIN, RNN},
    {NULL},
};
