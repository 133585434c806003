/* Which nodes a target's uint8 x int8 kernels get wrong on AVX2, and the cure. */
#pragma once

#include "core/analysis/inspect/inspect.h"
#include "core/analysis/inspect/saturating-nodes.h"

typedef enum {
  QS_CURE_AUTO,    /* rescales where that costs little accuracy, and is exact elsewhere */
  QS_CURE_UINT8,   /* keeps the values; slower */
  QS_CURE_RESCALE, /* keeps the speed; rounds the weights anew */
} QsSaturationCure;

typedef enum {
  QS_LOSS_FROM_WEIGHTS, /* nothing was run, so the loss is what their steps allow at worst */
  QS_LOSS_FROM_RANDOM,
  QS_LOSS_FROM_SAMPLES,
} QsLossSource;

/* "weights", "random", "samples" */
const char *qs_loss_source_name(QsLossSource source);

typedef struct {
  guint n_rescaled, n_exact; /* the repairs that were added */
  double loss_db;            /* an estimate of what the worst output's SQNR loses by them */
  QsLossSource loss_source;
} QsCureReport;

/* Returns: (transfer full): sentences on what was cured, and at what cost */
char *qs_cure_report_describe(const QsCureReport *report);

/* Accepts @cure for each node that can saturate, whatever the samples show: they only tell what
 * rescaling costs. @data: (nullable): its samples may be NULL too.
 * @report: (inout): zeroed at first; it is added to
 * Returns: (transfer full): a copy of @config with those repairs */
QsConfig *qs_cure_saturation(QsModel *model, const QsConfig *config, QsSaturationCure cure,
                             const QsInspectData *data, QsCureReport *report, const QsJob *job,
                             GError **error);

/* How many nodes can saturate on the config's target. */
gboolean qs_count_saturating_nodes(const QsModel *model, const QsConfig *config, guint *count,
                                   const QsJob *job, GError **error);
