/* Targets: runtimes, each an ordered list of passes. */
#pragma once

#include "core/passes/pass.h"

typedef struct {
  const char *name;  /* "ort-x64" */
  const char *title; /* "ONNX Runtime · x86-64"; not yet translated */
  /* The releases whose behaviour we know, oldest first, as 100 * major + minor, ending in 0;
   * NULL for a target without versions. */
  const guint *versions;
  const QsStage *stages;
} QsTarget;

/* Returns: (transfer none): NULL-terminated; the default is first */
const QsTarget *const *qs_target_list(void);

typedef struct {
  const QsTarget *target;
  guint version;       /* one of target->versions, or 0 */
  guint asked_version; /* differs when the nearest known version stands in */
} QsTargetChoice;

/* @text: (nullable): "builtin", "ort-x64", "ort-x64@1.24"; NULL for the default */
gboolean qs_target_parse(const char *text, QsTargetChoice *choice, GError **error);
/* Returns: (transfer full): "ort-x64@1.30" */
char *qs_target_choice_to_string(const QsTargetChoice *choice);

/* Not a runtime: folds constants, their DQs too, and fuses nothing. */
extern const QsTarget qs_target_unfused;
