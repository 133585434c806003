/* The errors of many configs that each differ a little from one base. */
#pragma once

#include "core/analysis/search/cost-model.h"

typedef struct {
  const QsModel *model;
  QsSamples *samples;
  guint n_samples;
  QsRunner *reference;     /* (nullable): NULL to compare with the base's own outputs */
  QsCostModel *cost_model; /* (nullable): NULL to leave out the latencies and sizes */
  gsize max_bytes;
  guint n_threads;
  const char *stage;        /* for the progress */
  gboolean allows_winograd; /* see qs_graph_allow_winograd() */
} QsSweep;

typedef struct {
  double sqnr_db;
  double latency_ms;
  guint64 n_bytes;
} QsSweepResult;

/* @configs: of QsConfig, calibrated; the first is the base. Returns: (transfer full): for each */
QsSweepResult *qs_sweep(const QsSweep *sweep, const GPtrArray *configs, const QsJob *job,
                        GError **error);
