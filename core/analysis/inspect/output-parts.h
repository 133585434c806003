/* The parts of an output whose signal is judged. */
#pragma once

#include "core/metrics/output-error.h"

typedef enum {
  QS_PART_WHOLE,
  /* The fields of a list of rows that lie between 0 and 1, beside others that do not. A detector's
   * boxes are so much larger that they hide these. */
  QS_PART_SCORES,
  QS_N_PARTS,
} QsOutputPart;

/* Such a number may be the probability of something that is absent, and its error says nothing. */
static inline gboolean
qs_is_faint(double number)
{
  return number >= 0 && number < 0.1;
}

/* Returns: FALSE, with nothing added, if @expected has no such part or it is faint in both */
gboolean qs_add_part_error(QsOutputError *total, QsOutputPart part, const QsTensor *actual,
                           const QsTensor *expected);
