/* How shapes and arguments that depend on data are run.
 *
 * A plan is a chain of phases, each a static plan with an arena of its own. The first has every
 * node that can be planned before the run: in most models, all. The others are the sequel. Each is
 * planned when the run gets to it, for the shapes and arguments that have been computed by then,
 * and is kept for as long as those stay the same. It reads earlier results where they lie. */
#pragma once

#include "core/runtime/plan-private.h"

/* What a phase was planned for: a result of an earlier one, as it was then. */
typedef struct {
  QsValue *value;
  const QsOperand *source;
  QsShape shape;
  const void *data;
  QsTensor *content; /* (nullable), owned: set if the phase has it as a constant */
} QsImport;

typedef enum {
  QS_VALUE_GIVEN,    /* a feed, a constant, or a result of an earlier phase */
  QS_VALUE_COMPUTED, /* by this phase */
  QS_VALUE_OPEN,     /* likewise, but only later phases know its shape */
  QS_VALUE_WAITING,  /* for a later phase to compute it */
} QsValueState;

typedef struct {
  QsPlan *root;       /* the whole plan */
  QsPlan *plan;       /* this phase's steps; owned unless it is the root */
  GPtrArray *waiting; /* (nullable): of QsNode, left to later phases */
  guint8 *states;     /* (nullable): by value, its QsValueState */
  GArray *imports;    /* of QsImport */
} QsPhase;

struct QsSequel {
  QsGraph *graph;      /* a copy, in which shapes are inferred as they become known */
  GPtrArray *nodes;    /* of QsNode: those of @graph that the first phase left */
  GArray *steps;       /* of QsStep: one for each of them */
  guint *step_of;      /* by node: its place in @steps */
  QsOperand **results; /* by value: where its phase left it for later ones */
  GPtrArray *phases;   /* of QsPhase: those after the first */
};

/* Returns: (transfer full) */
QsPhase *qs_phase_new(QsPlan *root, QsPlan *plan, const QsGraph *graph);
void qs_phase_free(QsPhase *phase);
/* Plans those of @nodes that can be planned now, and leaves the others waiting. */
gboolean qs_phase_add_nodes(QsPhase *phase, const GPtrArray *nodes, const QsJob *job,
                            GError **error);
/* Keeps what later phases read, and those of @outputs (QsValue or NULL) that it has; allocates. */
gboolean qs_phase_finish(QsPhase *phase, const GPtrArray *outputs, GError **error);

/* For the nodes that @first left waiting. Returns: (transfer full) */
QsSequel *qs_sequel_new(const QsPhase *first, const QsGraph *graph);
void qs_sequel_free(QsSequel *sequel);
/* Plans as far as need be, and runs, all phases of @plan after the first. */
gboolean qs_sequel_run(QsPlan *plan, const QsRunHooks *hooks, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsPhase, qs_phase_free)
