/* Passes, and the manager that runs them. */
#pragma once

#include "core/passes/decline.h"

/* Computes an inferred node whose inputs are constants.
 * Returns: (transfer full): a QsTensor for each output slot */
typedef GPtrArray *(*QsEvaluator)(const QsNode *node, GError **error);

typedef struct {
  QsGraph *graph;
  guint version;        /* of the target: 100 * major + minor */
  QsEvaluator evaluate; /* (nullable) */
  QsDeclineLog *log;    /* (nullable) */
  gboolean is_arm;      /* the target is for 64-bit Arm, not x86 */
  guint options;        /* of the target: a bit for each of its options that is set */
  guint64 weight_bytes; /* of the graph's constants before the first stage */
  guint64 folded_bytes; /* that constant folding has computed */
} QsPassContext;

/* Has one of its two functions; each returns whether it changed the graph. They start on a sorted,
 * inferred graph in which every known operator has its required inputs and its first output. They
 * may leave unused nodes behind. */
typedef struct {
  const char *name;
  /* Called for each known operator, producers first. */
  gboolean (*rewrite)(QsPassContext *context, QsNode *node);
  gboolean (*run)(QsPassContext *context);
} QsPass;

/* Repeats its passes until nothing changes. A list of stages ends with an empty one. */
typedef struct QsStage {
  const QsPass *const *passes; /* NULL-terminated */
  guint max_rounds;
} QsStage;

/* Runs them on the graph, and then in the subgraphs of its If, Loop and Scan nodes.
 * Fails only on cancellation. Leaves a graph with a cycle as it is. */
gboolean qs_run_stages(QsPassContext *context, const QsStage *stages, const QsJob *job,
                       GError **error);

/* Makes invalid nodes unknown operators, so that no rule has to expect them.
 * Returns FALSE when the graph has a cycle. */
gboolean qs_graph_hide_invalid_nodes(QsGraph *graph);
/* Undoes that, so that inference reports them again. */
void qs_graph_reveal_nodes(QsGraph *graph);
