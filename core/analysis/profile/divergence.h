/* Whether a runtime computes what we predict, and if not, where it first does otherwise. */
#pragma once

#include "core/engines/engine.h"
#include "core/metrics/output-error.h"

#define QS_N_YARDSTICKS 2

/* Each list is of QsTensor, and the outputs are real numbers. */
typedef struct {
  GPtrArray *feeds;
  const GPtrArray *engine;
  const GPtrArray *predicted;
  const GPtrArray *others[QS_N_YARDSTICKS]; /* from correct executions that round otherwise */
} QsAgreementSample;

/* How far whole runs are from the predicted one. Zeroed at first. */
typedef struct {
  guint n_outputs;
  QsOutputError *errors; /* for each output: the engine's, and then those of each yardstick */
  GPtrArray *worst_feeds;
  double worst_db;
  double shortfall_db; /* how much further than predicted the engine is from a reference */
} QsAgreement;

void qs_agreement_add(QsAgreement *agreement, const QsAgreementSample *sample);
void qs_agreement_clear(QsAgreement *agreement);

typedef struct {
  QsEngine *engine;
  const QsModel *model;
  const QsGraph *graph; /* what the engine ran */
  const QsTargetChoice *target;
  const QsGraph *predicted;
  guint n_threads;
} QsDivergenceSearch;

/* Adds a finding to @findings if the engine differs by more than rounding explains. Fails only on
 * cancellation; the engine may lose its sessions. */
gboolean qs_find_divergence(const QsDivergenceSearch *search, const QsAgreement *agreement,
                            GPtrArray *findings, const QsJob *job, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QsAgreement, qs_agreement_clear)
