/* Carries a config over to a model that has changed. */
#pragma once

#include "core/config/config.h"
#include "core/passes/pass.h"

typedef struct {
  guint n_gone;   /* entries for nodes that the model lacks */
  guint n_others; /* precisions that a node cannot have, and rules and repairs that find nothing */
} QsMisfits;

/* Takes out of @config the entries that qs_apply_config() would fail on for @source. */
QsMisfits qs_fit_config(const QsGraph *source, QsConfig *config, QsEvaluator evaluate,
                        const QsJob *job);
