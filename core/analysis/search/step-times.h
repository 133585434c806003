/* The latency of any graph, as the sum of its nodes' measured times.
 *
 * Nodes with the same operator, attributes, types and shapes share one measurement. So most
 * variants of a model need no run at all, and two of them differ by what they change alone, not by
 * what else the machine was doing. Each is timed with the target's own method, where we know it. */
#pragma once

#include "core/graph/model.h"
#include "core/targets/target.h"

typedef struct QsStepTimes QsStepTimes;

/* Returns: (transfer full) */
QsStepTimes *qs_step_times_new(const QsModel *model, const QsTargetChoice *target, guint n_threads);
void qs_step_times_free(QsStepTimes *times);

/* Times the nodes of @graphs, which are for fixed shapes, that are of a new kind. Rivals for the
 * same work take turns, so graphs that are to be compared are best given together. */
gboolean qs_step_times_measure(QsStepTimes *times, const QsGraph *const *graphs, guint n_graphs,
                               const QsJob *job, GError **error);

/* In ms, for a graph that was measured. */
double qs_step_times_sum(const QsStepTimes *times, const QsGraph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsStepTimes, qs_step_times_free)
