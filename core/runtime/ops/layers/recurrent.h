/* RNN, GRU and LSTM, also with 8-bit weights. One product gives what the input adds to every gate
 * at every step; each step then has a product on the state. Private to their two files. */
#pragma once

#include "core/runtime/ops/functions.h"
#include "core/runtime/ops/layers/part.h"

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
  IN_PEEPHOLES,
  IN_W_SCALE, /* each scale is followed by its zero point */
  IN_R_SCALE = IN_W_SCALE + 2
};

typedef struct {
  gsize index;
  gboolean is_reversed;
  QsUnary functions[3];
  QsOp *project;   /* from the input to the gates */
  QsOp *recur;     /* from the hidden state to the gates */
  QsOp *candidate; /* (nullable): from a GRU's reset state to its third gate */
} QsDirection;

typedef struct {
  gsize n_steps, n_sequences, n_directions, size;
  gboolean is_batch_first, couples_gates;
  QsUnary clip;
  QsDirection directions[2];

  QsOperand *inputs;                     /* [step and sequence][gate][element] */
  QsOperand *hidden, *cell, *recurrence; /* these have a row for each sequence */
  QsOperand *candidates;                 /* (nullable) */
} QsRecurrent;

void qs_recurrent_run(QsOp *op);
