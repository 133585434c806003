/* Replays side by side, each with its share of the samples and a thread of its own. That scales
 * better than threads inside each step, and the lanes share their packed weights. */
#pragma once

#include "core/graph/model.h"

typedef struct QsLanes QsLanes;

/* As qs_replay_new(), for at most @n_samples. Returns: (transfer full) */
QsLanes *qs_lanes_new(const QsModel *model, const QsGraph *base, guint n_samples, gsize max_bytes,
                      guint n_threads);
void qs_lanes_free(QsLanes *lanes);

/* Each is as its twin in replay.h. */
guint qs_lanes_capacity(const QsLanes *lanes);
GPtrArray *qs_lanes_add_sample(QsLanes *lanes, const GPtrArray *feeds, const QsJob *job,
                               GError **error);
GPtrArray *qs_lanes_run(QsLanes *lanes, const QsGraph *variant, const QsJob *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsLanes, qs_lanes_free)
