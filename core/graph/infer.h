/* Type and shape inference, with symbolic dimensions, and the checks that go with it. */
#pragma once

#include "core/graph/graph.h"

typedef enum {
  QS_PROBLEM_INPUT_DTYPES,   /* inputs that must share a type do not */
  QS_PROBLEM_DECLARED_DTYPE, /* the file declares another type than the node gives */
  QS_PROBLEM_INVALID,        /* shapes that disagree, a missing input, a bad attribute */
  QS_PROBLEM_CYCLE,
} QsProblemKind;

typedef struct {
  QsProblemKind kind;
  QsHandle node;  /* or QS_NO_HANDLE */
  QsHandle value; /* or QS_NO_HANDLE */
  QsDtype found;  /* for the two dtype kinds */
  QsDtype expected;
  char *message;
} QsProblem;

/* Returns: (transfer full): an empty list of QsProblem */
GPtrArray *qs_problem_list_new(void);

/* Sets value->type throughout a sorted graph. What cannot be inferred takes the declared type,
 * or stays unknown. Returns: (transfer full): of QsProblem; empty for a sound graph */
GPtrArray *qs_graph_infer(QsGraph *graph);
/* The same, without the problems. */
void qs_graph_update_types(QsGraph *graph);

/* The same for the outputs of one node, whose inputs are up to date. @problems: (nullable) */
void qs_node_infer(QsNode *node, GPtrArray *problems);

/* The integers in @value (nullable), when inference knows them all: a shape, axes, pads.
 * Returns: how many, or -1 when some are unknown or there are more than @capacity. */
int qs_value_get_ints(const QsValue *value, gint64 *ints, int capacity);
