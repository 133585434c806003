/* RNN, GRU and LSTM. One product gives what the input adds to every gate at every step; each step
 * then has a product on the state. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/functions.h"
#include "core/runtime/ops/part.h"

#include <math.h>

/* The variant is the number of gates. */
enum {
  RNN = 1,
  GRU = 3,
  LSTM = 4
};

enum {
  IN_X,
  IN_W,
  IN_R,
  IN_BIAS,
  IN_LENGTHS,
  IN_HIDDEN,
  IN_CELL,
  IN_PEEPHOLES
};

typedef struct {
  gsize index;
  gboolean is_reversed;
  QsUnary functions[3];
  QsOp *recur;     /* from the hidden state to the gates */
  QsOp *candidate; /* (nullable): from a GRU's reset state to its third gate */
} Direction;

typedef struct {
  gsize n_steps, n_sequences, n_directions, size;
  gboolean is_batch_first, couples_gates;
  QsUnary clip;
  QsOp *project;
  Direction directions[2];

  QsOperand *inputs;                     /* [step and sequence][direction][gate][element] */
  QsOperand *hidden, *cell, *recurrence; /* these have a row for each sequence */
  QsOperand *candidates;                 /* (nullable) */
} Recurrent;

/* One sequence at one step. */
typedef struct {
  const Direction *direction;
  float *gates;      /* at first, the input's share */
  float *recurrence; /* the state's share */
  float *hidden, *cell;
  float *candidate; /* (nullable) */
  float *output;    /* (nullable) */
} Cell;

static float *
row_of(const QsOperand *operand, gsize row, gsize length)
{
  return operand ? (float *)operand->data + row * length : NULL;
}

static void
add(const QsOp *op, const float *x, float *y, gsize count)
{
  if (x)
    op->kernels->binary(QS_BINARY_ADD, y, 1, x, 1, y, count);
}

static void
activate(const QsOp *op, const QsUnary *function, float *gates, gsize n_gates)
{
  const Recurrent *r = op->state;

  if (r->clip.kind == QS_UNARY_CLAMP)
    op->kernels->unary(&r->clip, gates, gates, n_gates * r->size);
  qs_function_map(op->kernels, function, gates, gates, n_gates * r->size);
}

/* The gates are input, output, forget and cell; the peepholes are those of the first three. */
static void
step_lstm(const QsOp *op, const Cell *c)
{
  const Recurrent *r = op->state;
  const QsUnary *functions = c->direction->functions;
  gsize n = r->size;
  const float *peepholes = row_of(op->in[IN_PEEPHOLES], c->direction->index, 3 * n);
  float *input = c->gates, *output = input + n, *forget = output + n, *update = forget + n;

  for (gsize i = 0; peepholes && i < n; i++) {
    input[i] += peepholes[i] * c->cell[i];
    forget[i] += peepholes[2 * n + i] * c->cell[i];
  }
  activate(op, &functions[0], input, 1);
  activate(op, &functions[0], forget, 1);
  activate(op, &functions[1], update, 1);
  for (gsize i = 0; i < n; i++)
    c->cell[i] = (r->couples_gates ? 1 - input[i] : forget[i]) * c->cell[i] + input[i] * update[i];

  for (gsize i = 0; peepholes && i < n; i++)
    output[i] += peepholes[n + i] * c->cell[i];
  activate(op, &functions[0], output, 1);
  qs_function_map(op->kernels, &functions[2], c->cell, c->hidden, n);
  op->kernels->binary(QS_BINARY_MUL, c->hidden, 1, output, 1, c->hidden, n);
}

/* The gates are update, reset and candidate. Leaves in c->cell what the reset gate lets through. */
static void
open_gru_gates(const QsOp *op, const Cell *c)
{
  gsize n = ((const Recurrent *)op->state)->size;

  activate(op, &c->direction->functions[0], c->gates, 2);
  op->kernels->binary(QS_BINARY_MUL, c->gates + n, 1,
                      c->candidate ? c->hidden : c->recurrence + 2 * n, 1, c->cell, n);
}

static void
step_gru(const QsOp *op, const Cell *c, const float *state_bias)
{
  gsize n = ((const Recurrent *)op->state)->size;
  float *candidate = c->gates + 2 * n;

  add(op, c->candidate ? c->candidate : c->cell, candidate, n);
  if (c->candidate && state_bias)
    add(op, state_bias + 2 * n, candidate, n);
  activate(op, &c->direction->functions[1], candidate, 1);
  for (gsize i = 0; i < n; i++)
    c->hidden[i] = (1 - c->gates[i]) * candidate[i] + c->gates[i] * c->hidden[i];
}

static gsize
sequence_length(const QsOp *op, gsize sequence)
{
  const QsOperand *lengths = op->in[IN_LENGTHS];

  return lengths ? ((const guint64 *)lengths->data)[sequence]
                 : ((const Recurrent *)op->state)->n_steps;
}

/* Returns FALSE once @sequence has ended. */
static gboolean
find_cell(const QsOp *op, const Direction *direction, gsize step, gsize sequence, Cell *c)
{
  const Recurrent *r = op->state;
  gsize length = sequence_length(op, sequence), n = r->size;

  if (step >= length)
    return FALSE;
  gsize time = direction->is_reversed ? length - 1 - step : step;
  gsize row = r->is_batch_first ? sequence * r->n_steps + time : time * r->n_sequences + sequence;
  gsize directed = row * r->n_directions + direction->index;
  *c = (Cell){
      direction,
      row_of(r->inputs, directed, (gsize)op->variant * n),
      row_of(r->recurrence, sequence, (gsize)r->recurrence->shape.dims[1]),
      row_of(r->hidden, sequence, n),
      row_of(r->cell, sequence, n),
      row_of(r->candidates, sequence, n),
      row_of(op->out[0],
             r->is_batch_first
                 ? directed
                 : (time * r->n_directions + direction->index) * r->n_sequences + sequence,
             n),
  };
  return TRUE;
}

static void
run_step(QsOp *op, const Direction *direction, gsize step)
{
  const Recurrent *r = op->state;
  gsize width = (gsize)op->variant * r->size;
  const float *input_bias = row_of(op->in[IN_BIAS], 2 * direction->index, width);
  const float *state_bias = row_of(op->in[IN_BIAS], 2 * direction->index + 1, width);
  Cell c;

  qs_part_run(direction->recur, op);
  for (gsize i = 0; i < r->n_sequences; i++) {
    if (!find_cell(op, direction, step, i, &c))
      continue;
    add(op, input_bias, c.gates, width);
    add(op, state_bias, c.recurrence, (gsize)r->recurrence->shape.dims[1]);
    add(op, c.recurrence, c.gates, op->variant == GRU ? 2 * r->size : width);
    if (op->variant == GRU)
      open_gru_gates(op, &c);
  }
  if (direction->candidate)
    qs_part_run(direction->candidate, op);

  for (gsize i = 0; i < r->n_sequences; i++) {
    if (!find_cell(op, direction, step, i, &c))
      continue;
    if (op->variant == LSTM) {
      step_lstm(op, &c);
    } else if (op->variant == GRU) {
      step_gru(op, &c, state_bias);
    } else {
      activate(op, &direction->functions[0], c.gates, 1);
      memcpy(c.hidden, c.gates, r->size * sizeof(float));
    }
    if (c.output)
      memcpy(c.output, c.hidden, r->size * sizeof(float));
  }
}

static gsize
state_row(const Recurrent *r, const Direction *direction, gsize sequence)
{
  return r->is_batch_first ? sequence * r->n_directions + direction->index
                           : direction->index * r->n_sequences + sequence;
}

static void
run_direction(QsOp *op, const Direction *direction)
{
  const Recurrent *r = op->state;
  const QsOperand *states[] = {r->hidden, r->cell};
  gsize n = r->size, n_bytes = n * sizeof(float);

  for (guint k = 0; k < 2; k++) {
    memset(states[k]->data, 0, r->n_sequences * n_bytes);
    for (gsize i = 0; op->in[IN_HIDDEN + k] && i < r->n_sequences; i++)
      if (sequence_length(op, i) > 0)
        memcpy(row_of(states[k], i, n),
               row_of(op->in[IN_HIDDEN + k], state_row(r, direction, i), n), n_bytes);
  }
  for (gsize step = 0; step < r->n_steps; step++)
    run_step(op, direction, step);
  for (guint k = 0; k < 2; k++)
    for (gsize i = 0; op->out[1 + k] && i < r->n_sequences; i++)
      memcpy(row_of(op->out[1 + k], state_row(r, direction, i), n), row_of(states[k], i, n),
             n_bytes);
}

static void
run_recurrent(QsOp *op)
{
  const Recurrent *r = op->state;

  for (gsize i = 0; i < r->n_sequences; i++)
    if (sequence_length(op, i) > r->n_steps) {
      op->fault = _("a sequence length is out of range");
      return;
    }
  if (op->out[0] && op->in[IN_LENGTHS])
    memset(op->out[0]->data, 0, op->out[0]->count * sizeof(float));
  qs_part_run(r->project, op);
  for (gsize d = 0; d < r->n_directions; d++)
    run_direction(op, &r->directions[d]);
}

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
  static const struct {
    const char *name;
    int kind, n_parameters;
  } known[] = {
      {"Relu", QS_UNARY_CLAMP, 0},
      {"Tanh", QS_UNARY_TANH, 0},
      {"Sigmoid", QS_UNARY_SIGMOID, 0},
      {"Affine", QS_FUNCTION_AFFINE, 2},
      {"LeakyRelu", QS_UNARY_LEAKY_RELU, 1},
      {"ThresholdedRelu", QS_FUNCTION_THRESHOLDED_RELU, 1},
      {"ScaledTanh", QS_FUNCTION_SCALED_TANH, 2},
      {"HardSigmoid", QS_UNARY_HARD_SIGMOID, 2},
      {"Elu", QS_UNARY_ELU, 1},
      {"Softsign", QS_FUNCTION_SOFTSIGN, 0},
      {"Softplus", QS_UNARY_SOFTPLUS, 0},
  };

  for (guint i = 0; i < G_N_ELEMENTS(known); i++) {
    if (g_ascii_strcasecmp(name, known[i].name) != 0)
      continue;
    *function = qs_function_default(known[i].kind);
    if (known[i].n_parameters > 0)
      take_parameter(op->node, "activation_alpha", &n_taken[0], &function->alpha);
    if (known[i].n_parameters > 1)
      take_parameter(op->node, "activation_beta", &n_taken[1], &function->beta);
    return TRUE;
  }
  return qs_op_unsupported(op, _("there is no kernel for its activation"));
}

static gboolean
bind_activations(Recurrent *r, const QsOp *op)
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
bind_sizes(Recurrent *r, const QsOp *op)
{
  const QsShape *x = &op->in[IN_X]->shape, *weights = &op->in[IN_R]->shape;

  if (x->rank != 3 || weights->rank != 3 || op->in[IN_R]->count == 0 || op->in[IN_W]->count == 0)
    return qs_op_invalid(op);
  gint64 steps = x->dims[r->is_batch_first], batch = x->dims[!r->is_batch_first];
  gint64 directions = (gint64)r->n_directions, size = weights->dims[2], width = op->variant * size;
  QsShape state =
      r->is_batch_first ? QS_SHAPE(batch, directions, size) : QS_SHAPE(directions, batch, size);

  r->n_steps = (gsize)steps;
  r->n_sequences = (gsize)batch;
  r->size = (gsize)size;
  return (has_shape(op->in[IN_W], QS_SHAPE(directions, width, x->dims[2])) &&
          has_shape(op->in[IN_R], QS_SHAPE(directions, width, size)) &&
          has_shape(op->in[IN_BIAS], QS_SHAPE(directions, 2 * width)) &&
          has_shape(op->in[IN_LENGTHS], QS_SHAPE(batch)) && has_shape(op->in[IN_HIDDEN], state) &&
          has_shape(op->in[IN_CELL], state) &&
          has_shape(op->in[IN_PEEPHOLES], QS_SHAPE(directions, 3 * size)) &&
          (!op->out[0] ||
           qs_operand_has_count(op->out[0], QS_SHAPE(steps, directions, batch, size))) &&
          has_shape(op->out[1], state) && has_shape(op->out[2], state)) ||
         qs_op_invalid(op);
}

/* @y gets @x times the transposed rows of the constant @weights, from @first_row on.
 * Returns: (nullable) */
static QsOp *
add_product(QsOp *op, QsOperand *x, const QsOperand *weights, gsize first_row, QsOperand *y)
{
  gint64 depth = weights->shape.dims[2];
  QsOperand *rows =
      qs_op_add_excerpt(op, weights, first_row * (gsize)depth, QS_SHAPE(y->shape.dims[1], depth));

  if (!rows)
    return NULL;
  QsOp *product = qs_part_new(op, "Gemm", QS_OPERANDS(x, rows), QS_OPERANDS(y));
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
bind_products(Recurrent *r, QsOp *op)
{
  gsize n = r->size, width = (gsize)op->variant * n;
  gboolean resets_first =
      op->variant == GRU && !qs_node_get_int(op->node, "linear_before_reset", 0);

  if (!add_rows(op, r->n_steps * r->n_sequences, r->n_directions * width, &r->inputs) ||
      !add_rows(op, r->n_sequences, n, &r->hidden) || !add_rows(op, r->n_sequences, n, &r->cell) ||
      !add_rows(op, r->n_sequences, resets_first ? 2 * n : width, &r->recurrence) ||
      (resets_first && !add_rows(op, r->n_sequences, n, &r->candidates)))
    return FALSE;
  QsOperand *x = qs_op_add_view(
      op, op->in[IN_X], QS_SHAPE(r->inputs->shape.dims[0], op->in[IN_X]->shape.dims[2]), FALSE);
  if (!x || !(r->project = add_product(op, x, op->in[IN_W], 0, r->inputs)))
    return FALSE;

  for (gsize d = 0; d < r->n_directions; d++) {
    Direction *direction = &r->directions[d];
    if (!(direction->recur = add_product(op, r->hidden, op->in[IN_R], d * width, r->recurrence)) ||
        (resets_first && !(direction->candidate = add_product(op, r->cell, op->in[IN_R],
                                                              d * width + 2 * n, r->candidates))))
      return FALSE;
  }
  op->in[IN_W] = op->in[IN_R] = NULL;
  return TRUE;
}

static gboolean
bind_recurrent(QsOp *op)
{
  Recurrent *r = qs_op_start(op, "recurrent_", run_recurrent, sizeof *r);
  int direction = qs_op_get_choice(op, "direction", "forward reverse bidirectional");

  r->n_directions = direction == 2 ? 2 : 1;
  r->directions[0].is_reversed = direction == 1;
  r->directions[1] = (Direction){1, .is_reversed = TRUE};
  r->is_batch_first = qs_node_get_int(op->node, "layout", 0) != 0;
  r->couples_gates = qs_node_get_int(op->node, "input_forget", 0) != 0;
  return direction >= 0 && bind_sizes(r, op) && bind_activations(r, op) && bind_products(r, op);
}

const QsOperator qs_recurrent_operators[] = {
    {"GRU", bind_recurrent, "f f! f! f? i? f? > f? f?", QS_LAYOUT_PLAIN, GRU},
    {"LSTM", bind_recurrent, "f f! f! f? i? f? f? f? > f? f? f?", QS_LAYOUT_PLAIN, LSTM},
    {"RNN", bind_recurrent, "f f! f! f? i? f? > f? f?", QS_LAYOUT_PLAIN, RNN},
    {NULL},
};
