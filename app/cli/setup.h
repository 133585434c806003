/* What every command starts from: the model, the config, the samples and a calibration. */
#pragma once

#include "app/cli/json.h"
#include "app/cli/options.h"
#include "core/analysis/inspect/inspect.h"
#include "core/analysis/profile/profile.h"
#include "core/analysis/saturation.h"
#include "core/config/config.h"
#include "core/graph/model.h"
#include "core/samples/samples.h"

/* Where the ranges for INT8 come from. */
typedef enum {
  QS_RANGES_NONE, /* there are none, and none are needed */
  QS_RANGES_CONFIG,
  QS_RANGES_CALIBRATION_DATA,
  QS_RANGES_DATA,
  QS_RANGES_MISSING,
} QsRangesSource;

typedef struct {
  const QsOptions *options;
  const QsJob *job;
  QsModel *model;
  QsModel *reference; /* (nullable) */
  QsConfig *config;
  QsSamples *samples;             /* (nullable): with the labels of --labels */
  QsSamples *calibration_samples; /* (nullable): those of --calibration-data */
  QsRangesSource ranges;
  guint n_repairs_added;
  /* For an export: nodes that can saturate, before and after the new repairs. */
  guint n_saturating_before, n_saturating;
  QsCureReport cures;
  guint n_errors_left; /* findings of that severity, after them */
} QsSetup;

/* Reads what the options name, calibrates if it should and can, and saves the config if asked. */
gboolean qs_setup_load(QsSetup *setup, const QsOptions *options, const QsJob *job, GError **error);
void qs_setup_clear(QsSetup *setup);

/* Does --save-glow, which qs_setup_load() leaves to a command that tunes. */
gboolean qs_setup_save_glow(const QsSetup *setup, GError **error);

/* Names the samples that @calibration (nullable), which was made from @samples, left out. */
void qs_print_left_out(const QsCalibration *calibration, const QsSamples *samples);

/* Fails, saying what to do, when the ranges are missing. */
gboolean qs_setup_need_ranges(const QsSetup *setup, GError **error);

/* Inspects the model, on the samples too if there are any. Returns: (transfer full) */
QsInspection *qs_setup_inspect(const QsSetup *setup, guint max_samples, GError **error);
/* Profiles it as the options say. Returns: (transfer full) */
QsProfile *qs_setup_profile(const QsSetup *setup, GError **error);

/* Each describes the model and the calibration. */
void qs_setup_print(const QsSetup *setup);
void qs_setup_add_json(const QsSetup *setup, JsonBuilder *json);
/* For a report from a profile, which calibrates on its random samples if it must. */
void qs_setup_print_profiled(const QsSetup *setup);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QsSetup, qs_setup_clear)
