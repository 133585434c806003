/* After each edit: the latency and accuracy at a glance. */
#pragma once

#include "app/ui/model/results/results.h"

typedef struct QsLiveEstimate QsLiveEstimate;

/* Returns: (transfer full) */
QsLiveEstimate *qs_live_estimate_new(const QsContext *context, const QsResults *results);
void qs_live_estimate_free(QsLiveEstimate *self);
void qs_live_estimate_follow(QsLiveEstimate *self, guint changes);
void qs_live_estimate_describe(const QsLiveEstimate *self, QsState *state);
