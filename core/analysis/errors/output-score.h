/* The error of a whole model's outputs on samples. */
#pragma once

#include "core/engines/engine.h"
#include "core/engines/runner.h"

/* One model, in one or both of two places. Each SQNR is of the worst output; see profile.h. */
typedef struct {
  const QsModel *model;
  const QsConfig *config; /* (nullable): names the outputs that count */
  guint n_threads;
  QsRunner *runner;         /* (nullable) */
  QsEngineSession *session; /* (nullable) */
} QsScored;

/* Runs @scored and the unfused @reference on each of @samples. */
gboolean qs_score_outputs(const QsScored *scored, const QsModel *reference, QsSamples *samples,
                          double *runner_db, double *session_db, const QsJob *job, GError **error);
