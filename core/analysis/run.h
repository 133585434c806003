#pragma once

#include "core/config/config.h"
#include "core/engines/engine.h"
#include "core/samples/samples.h"

typedef struct {
  const char *target; /* (nullable): whose graph to run; NULL for "builtin" */
  gboolean unfused;   /* run the configured graph with only its constants folded */
  guint n_threads;
  /* Clamp pair sums as AVX2 does. The target is then "ort-x64" unless another is named. */
  gboolean emulate_saturation;
  /* (nullable): if this is a runtime, it runs the export for the config's target, and of the other
   * options only the threads count. */
  const QsEngineChoice *engine;
} QsRunOptions;

typedef struct {
  char *name;
  QsType type;       /* of one sample: the first */
  gboolean is_apart; /* see qs_npz_writer_keeps_apart() */
} QsRunOutput;

typedef struct {
  char *target; /* resolved, or "unfused" */
  QsEngineInfo engine;
  guint n_samples;
  double mean_ms; /* per sample, without warm-up */
  double median_ms;
  GPtrArray *outputs; /* of QsRunOutput */
} QsRunReport;

/* Runs the configured graph on each sample, and writes one array per output to the .npz at @path.
 * Returns: (transfer full) */
QsRunReport *qs_run(const QsModel *model, const QsConfig *config, QsSamples *samples,
                    const QsRunOptions *options, const char *path, const QsJob *job,
                    GError **error);
void qs_run_report_free(QsRunReport *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsRunReport, qs_run_report_free)
