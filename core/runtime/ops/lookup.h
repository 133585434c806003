/* Any function of one 8-bit input is a table of 256 results. */
#pragma once

#include "core/runtime/op.h"

/* Stands for an input in the output's type and encoding. */
typedef struct {
  QsOperand *input;
  QsOperand *output; /* scratch, or the input itself if nothing changes */
  guint8 table[256];
} QsRequantizer;

/* For the input in @slot, which its scale and zero point follow; the output's are from @y_slot. */
gboolean qs_requantizer_bind(QsRequantizer *requantizer, QsOp *op, guint slot, guint y_slot);
void qs_requantizer_run(const QsRequantizer *requantizer, QsOp *op);
