/* Parts of a graph that run on their own. */
#pragma once

#include "core/engines/runner.h"

/* All that it takes to compute @outputs (of QsHandle) from constants and from the values that are
 * @given (by handle), which include the feeds. The handles in @graph of the result's feeds and of
 * its nodes are added to @inputs and @nodes. Returns: (transfer full) */
QsGraph *qs_graph_cut(const QsGraph *graph, const guint8 *given, const GArray *outputs,
                      GArray *inputs, GArray *nodes);

typedef struct {
  QsRunner *runner;
  GArray *inputs;  /* of QsHandle, of the whole graph */
  GArray *outputs; /* likewise */
} QsPartialGraph;

/* The same with a runner. @graph need not outlive it. Returns: (transfer full) */
QsPartialGraph *qs_partial_graph_new(const QsModel *model, const QsGraph *graph,
                                     const guint8 *given, const GArray *outputs, guint n_threads);
void qs_partial_graph_free(QsPartialGraph *slice);

/* Tensors by a value's handle, NULL at first. Returns: (transfer full) */
GPtrArray *qs_tensor_table_new(const QsGraph *graph);
/* @tensor: (transfer none) */
void qs_tensor_table_set(GPtrArray *table, QsHandle handle, QsTensor *tensor);

/* Takes its inputs from @table, and puts its outputs there. */
gboolean qs_partial_graph_run(QsPartialGraph *slice, GPtrArray *table, const QsJob *job,
                              GError **error);
