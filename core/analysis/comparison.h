/* A model with its config applied, and a second graph, node by node. The first side is told in
 * terms of the source graph, which is the one that users see. */
#pragma once

#include "core/analysis/node-changes.h"
#include "core/config/config.h"
#include "core/graph/model.h"

typedef enum {
  QS_DIFFERENCE_NONE,
  QS_DIFFERENCE_CHANGED,
  QS_DIFFERENCE_REMOVED, /* only the first graph has it */
  QS_DIFFERENCE_ADDED,   /* only the second */
  QS_N_DIFFERENCES,
} QsDifference;

/* The arrays are by node handle. */
typedef struct {
  QsModel *model;
  QsHandle *partners; /* the node of the other side that does its work, or QS_NO_HANDLE */
  QsDifference *differences;
  GArray **changes; /* of QsNodeChange; NULL where there are none */
} QsComparedSide;

/* Reference-counted and unchanging. */
typedef struct {
  QsComparedSide first;
  QsComparedSide second;
} QsComparison;

/* Nodes are paired as a profile pairs tensors with its reference. Returns: (transfer full) */
QsComparison *qs_compare_models(QsModel *model, const QsConfig *config, QsModel *second,
                                const QsJob *job, GError **error);
/* The second model is the graph that the config's target runs. Only another operator or precision
 * makes a node count as changed. Returns: (transfer full) */
QsComparison *qs_compare_with_target(QsModel *model, const QsConfig *config, const QsJob *job,
                                     GError **error);
QsComparison *qs_comparison_ref(QsComparison *comparison);
void qs_comparison_unref(QsComparison *comparison);

static inline const QsComparedSide *
qs_comparison_side(const QsComparison *comparison, const QsModel *model)
{
  return comparison->first.model == model ? &comparison->first : &comparison->second;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsComparison, qs_comparison_unref)
