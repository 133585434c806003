/* A result knows the project that it was made from, so nobody has to mark it as outdated. */
#pragma once

#include "core/project/project.h"

/* What of a project, besides the model, something depends on. */
typedef enum {
  QS_INPUT_CONFIG = 1 << 0,
  QS_INPUT_TARGET = 1 << 1,
  QS_INPUT_REFERENCE = 1 << 2,
  QS_INPUT_SAMPLES = 1 << 3,
  QS_INPUT_MAX_SAMPLES = 1 << 4,
  QS_INPUT_MACHINE = 1 << 5, /* the threads, and the emulation */
  QS_INPUT_ENGINE = 1 << 6,
  QS_INPUT_CRITERIA = 1 << 7,
  QS_INPUT_ALL = (1 << 8) - 1,
  /* The samples that calibrate. All else depends on them only through the config. */
  QS_INPUT_CALIBRATING = 1 << 8,
} QsInputs;

gboolean qs_inputs_differ(const QsProject *a, const QsProject *b, QsInputs inputs);

/* Zeroed, it is empty. */
typedef struct {
  gpointer value;
  GDestroyNotify free_value;
  QsProject made_from;
} QsResult;

/* @value: (nullable) (transfer full) */
void qs_result_set(QsResult *result, gpointer value, GDestroyNotify free_value,
                   const QsProject *made_from);
void qs_result_clear(QsResult *result);
/* Returns: (nullable) (transfer none): the value, if @project has the same @inputs */
gpointer qs_result_get_current(const QsResult *result, const QsProject *project, QsInputs inputs);
/* An empty one is not. */
gboolean qs_result_is_stale(const QsResult *result, const QsProject *project, QsInputs inputs);
