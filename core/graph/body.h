/* The graphs inside a node: its subgraphs, or the local function that it calls.
 *
 * As it is stored, a body has no types and is shared between copies of its node. What a subgraph
 * reads from outside are its last inputs, and the captures of the same names on its node. Opening a
 * body gives a graph like any other, made for that one node. */
#pragma once

#include "core/graph/graph.h"

/* Reference-counted, and unchanged once made. */
struct QsFunction {
  QsGraph *body;
  GPtrArray *defaults; /* of QsAttr */
};

/* Takes both. Returns: (transfer full) */
QsFunction *qs_function_new(QsGraph *body, GPtrArray *defaults);

void qs_function_unref(QsFunction *function);

/* Makes @node a call of @function. */
void qs_node_set_function(QsNode *node, QsFunction *function);

/* Makes a built graph a body to store: qs_graph_finish() without the inference. */
void qs_graph_finish_body(QsGraph *graph);

guint qs_node_n_bodies(const QsNode *node);
/* The same for a known operator; 0 for an unknown one, and for a call, which is inlined instead. */
guint qs_node_n_subgraphs(const QsNode *node);
/* The index of the subgraph in the attribute @name, or -1. */
int qs_node_find_body(const QsNode *node, const char *name);
/* "then_branch", or the function's name. */
const char *qs_node_body_name(const QsNode *node, guint index);
/* As it is stored. */
const QsGraph *qs_node_body(const QsNode *node, guint index);

/* What the ids in a body start with: "y/then_branch/", or "y/" in a function, where y is the id of
 * @node. Returns: (transfer full) */
char *qs_node_dup_body_scope(const QsNode *node, guint index);

/* The name of @value in the whole model. @scope: (nullable): its graph's. Returns: (transfer full)
 */
char *qs_value_dup_path(const QsValue *value, const char *scope);

/* The body with what inference knows at @node: inputs have their types, and outer constants are
 * initializers. It is sorted and inferred, and its handles are its own. Returns: (transfer full) */
QsGraph *qs_node_open_body(const QsNode *node, guint index);

/* The same, not inferred, and with the inputs of a Loop's or Scan's body left to the caller to
 * declare. Only inference is trusted with the other shapes. Returns: (transfer full) */
QsGraph *qs_node_bind_body(const QsNode *node, guint index);

/* Stores an opened subgraph that has been edited. @body: (transfer full) */
void qs_node_set_body(QsNode *node, guint index, QsGraph *body);

/* Replaces @node with the nodes of its function, or of one branch if it is an If. They stand for
 * its source nodes, and their ids and names start with its scope. The graph needs sorting after. */
void qs_node_inline(QsNode *node, guint index);

/* The same for every call in @graph, and those that they bring in, but not inside subgraphs. Sorts
 * and infers. Returns: whether there was any */
gboolean qs_graph_inline_calls(QsGraph *graph);

/* A source graph in which those calls are inlined. @calls: (out) (optional) (transfer full): by its
 * handles, the node of @graph that each stands for.
 * Returns: (nullable) (transfer full): NULL if there are no calls */
QsGraph *qs_graph_dup_without_calls(const QsGraph *graph, QsHandle **calls);

/* Calls @visit for @node and then each node in its bodies, as they are stored, at any depth. Stops
 * once that returns TRUE. Returns: whether it did */
gboolean qs_node_walk(const QsNode *node, gboolean (*visit)(const QsNode *node, gpointer user_data),
                      gpointer user_data);

/* The inputs of a body that its node gives by position: all but the captures. */
static inline guint
qs_graph_n_parameters(const QsGraph *body)
{
  return body->inputs->len - body->n_captures;
}

/* The captures of @node by name. Returns: (transfer full): from names to QsValue */
GHashTable *qs_node_index_captures(const QsNode *node);
