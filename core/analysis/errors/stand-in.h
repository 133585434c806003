/* A model or its reference, on our kernels or in an engine, run on the model's feeds. */
#pragma once

#include "core/engines/engine.h"
#include "core/engines/runner.h"
#include "core/metrics/metric.h"

typedef struct {
  const QsModel *model;     /* whose feeds and outputs it takes and gives */
  const QsModel *running;   /* the same, or the reference */
  QsRunner *runner;         /* (nullable): NULL to run @session */
  QsEngineSession *session; /* (nullable) */
} QsStandIn;

/* Returns: (transfer full): of QsTensor, real numbers */
GPtrArray *qs_stand_in_compute(const QsStandIn *stand_in, GPtrArray *feeds, const QsJob *job,
                               GError **error);
/* It borrows @stand_in. */
QsRunnable qs_stand_in_as_runnable(const QsStandIn *stand_in);
