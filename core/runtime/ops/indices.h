/* How Gather and Scatter operators turn indices into places in their first input. */
#pragma once

#include "core/runtime/loop.h"

/* Counts a negative @index from the end. Returns FALSE, and fails the run, for one outside the
 * axis. */
gboolean qs_resolve_index(QsOp *op, gint64 index, gsize length, gsize *position);

/* GatherElements and ScatterElements. */
typedef struct {
  QsLoop loop; /* over the picked elements, the indices, and the data at index 0 of the axis */
  QsAxisView axis;
} QsElementIndices;

gboolean qs_element_indices_bind(QsElementIndices *indices, QsOp *op, QsOperand *picked,
                                 QsOperand *data);

/* GatherND and ScatterND: each tuple of indices picks a slice. */
typedef struct {
  int first_axis, length; /* of a tuple */
  gsize count, per_batch; /* of tuples */
  gsize slice;            /* its elements */
} QsTuples;

/* Checks that @picked has an element for each one of each slice. */
gboolean qs_tuples_bind(QsTuples *tuples, const QsOp *op, const QsOperand *picked);
/* The first element of tuple @index's slice. Returns FALSE after failing the run. */
gboolean qs_tuples_locate(const QsTuples *tuples, QsOp *op, gsize index, gsize *first);
