/* Every node of a model that has an id: those of its graph, and of all bodies inside it. */
#pragma once

#include "core/graph/graph.h"

typedef struct {
  GPtrArray *nodes;  /* of QsNode, each before those of its bodies */
  GHashTable *by_id; /* the first with each id */
  GPtrArray *bodies; /* of QsGraph, opened */
} QsNodeIndex;

/* @graph: a source graph, which must outlive the index. Returns: (transfer full) */
QsNodeIndex *qs_node_index_new(const QsGraph *graph);
void qs_node_index_free(QsNodeIndex *index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsNodeIndex, qs_node_index_free)
