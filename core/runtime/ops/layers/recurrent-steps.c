/* Runs a recurrent layer. */
#include "core/runtime/ops/layers/recurrent.h"

/* One sequence at one step. */
typedef struct {
  const QsDirection *direction;
  float *gates;      /* at first, the input's share */
  float *recurrence; /* the state's share */
  float *hidden, *cell;
  float *candidate; /* (nullable) */
  float *output;    /* (nullable) */
} Cell;

static float *
row_of(const QsOperand *operand, gsize row, gsize length)
{
  return (float *)operand->data + row * length;
}

/* @operand: (nullable) */
static float *
optional_row(const QsOperand *operand, gsize row, gsize length)
{
  return operand ? row_of(operand, row, length) : NULL;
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
  const QsRecurrent *r = op->state;

  if (r->clip.kind == QS_UNARY_CLAMP)
    op->kernels->unary(&r->clip, gates, gates, n_gates * r->size);
  qs_function_map(op->kernels, function, gates, gates, n_gates * r->size);
}

/* The gates are input, output, forget and cell; the peepholes are those of the first three. */
static void
step_lstm(const QsOp *op, const Cell *c)
{
  const QsRecurrent *r = op->state;
  const QsUnary *functions = c->direction->functions;
  gsize n = r->size;
  const float *peepholes = optional_row(op->in[IN_PEEPHOLES], c->direction->index, 3 * n);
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
  gsize n = ((const QsRecurrent *)op->state)->size;

  activate(op, &c->direction->functions[0], c->gates, 2);
  op->kernels->binary(QS_BINARY_MUL, c->gates + n, 1,
                      c->candidate ? c->hidden : c->recurrence + 2 * n, 1, c->cell, n);
}

static void
step_gru(const QsOp *op, const Cell *c, const float *state_bias)
{
  gsize n = ((const QsRecurrent *)op->state)->size;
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
                 : ((const QsRecurrent *)op->state)->n_steps;
}

/* Returns FALSE once @sequence has ended. */
static gboolean
find_cell(const QsOp *op, const QsDirection *direction, gsize step, gsize sequence, Cell *c)
{
  const QsRecurrent *r = op->state;
  gsize length = sequence_length(op, sequence), n = r->size;

  if (step >= length)
    return FALSE;
  gsize time = direction->is_reversed ? length - 1 - step : step;
  gsize row = r->is_batch_first ? sequence * r->n_steps + time : time * r->n_sequences + sequence;
  *c = (Cell){
      direction,
      row_of(r->inputs, row, (gsize)op->variant * n),
      row_of(r->recurrence, sequence, (gsize)r->recurrence->shape.dims[1]),
      row_of(r->hidden, sequence, n),
      row_of(r->cell, sequence, n),
      optional_row(r->candidates, sequence, n),
      optional_row(op->out[0],
                   r->is_batch_first
                       ? row * r->n_directions + direction->index
                       : (time * r->n_directions + direction->index) * r->n_sequences + sequence,
                   n),
  };
  return TRUE;
}

static void
run_step(QsOp *op, const QsDirection *direction, gsize step)
{
  const QsRecurrent *r = op->state;
  gsize width = (gsize)op->variant * r->size;
  const float *input_bias = optional_row(op->in[IN_BIAS], 2 * direction->index, width);
  const float *state_bias = optional_row(op->in[IN_BIAS], 2 * direction->index + 1, width);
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
state_row(const QsRecurrent *r, const QsDirection *direction, gsize sequence)
{
  return r->is_batch_first ? sequence * r->n_directions + direction->index
                           : direction->index * r->n_sequences + sequence;
}

static void
run_direction(QsOp *op, const QsDirection *direction)
{
  const QsRecurrent *r = op->state;
  const QsOperand *states[] = {r->hidden, r->cell};
  gsize n = r->size, n_bytes = n * sizeof(float);

  for (guint k = 0; k < 2; k++) {
    memset(states[k]->data, 0, r->n_sequences * n_bytes);
    for (gsize i = 0; op->in[IN_HIDDEN + k] && i < r->n_sequences; i++)
      if (sequence_length(op, i) > 0)
        memcpy(row_of(states[k], i, n),
               row_of(op->in[IN_HIDDEN + k], state_row(r, direction, i), n), n_bytes);
  }
  qs_part_run(direction->project, op);
  for (gsize step = 0; step < r->n_steps; step++)
    run_step(op, direction, step);
  for (guint k = 0; k < 2; k++)
    for (gsize i = 0; op->out[1 + k] && i < r->n_sequences; i++)
      memcpy(row_of(op->out[1 + k], state_row(r, direction, i), n), row_of(states[k], i, n),
             n_bytes);
}

void
qs_recurrent_run(QsOp *op)
{
  const QsRecurrent *r = op->state;

  for (gsize i = 0; i < r->n_sequences; i++)
    if (sequence_length(op, i) > r->n_steps) {
      op->fault = _("a sequence length is out of range");
      return;
    }
  if (op->out[0] && op->in[IN_LENGTHS])
    memset(op->out[0]->data, 0, op->out[0]->count * sizeof(float));
  for (gsize d = 0; d < r->n_directions; d++)
    run_direction(op, &r->directions[d]);
}
