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
  /* Its kernels add pairs of uint8 × int8 products in int16, which large weights overflow, unless
   * one of @sparing_options is set. See qs_target_saturates(). */
  gboolean saturates;
  guint sparing_options;
  gboolean is_ort;
  gboolean is_arm;
  /* Its result is standard ONNX, in which the Q and DQ nodes tell a compiler what to run in
   * integers. It leaves a graph without any as it is. */
  gboolean keeps_qdq;
  const char *const *options; /* (nullable): the runtime's switches and the CPU's features */
} QsTarget;

/* Returns: (transfer none): NULL-terminated; the default is first */
const QsTarget *const *qs_target_list(void);

typedef struct {
  const QsTarget *target;
  guint version;       /* one of target->versions, or 0 */
  guint asked_version; /* differs when the nearest known version stands in */
  guint options;       /* a bit for each of target->options that is set */
} QsTargetChoice;

/* @text: (nullable): "builtin", "ort-x64", "ort-x64@1.24+x64quantprecision";
 * NULL for the default */
gboolean qs_target_parse(const char *text, QsTargetChoice *choice, GError **error);
/* Returns: (transfer full): "ort-x64@1.30" */
char *qs_target_choice_to_string(const QsTargetChoice *choice);

static inline gboolean
qs_target_saturates(const QsTargetChoice *choice)
{
  return choice->target->saturates && !(choice->options & choice->target->sparing_options);
}

/* Runs the target's passes on a copy of @graph. @log: (nullable): receives what was declined.
 * Returns: (transfer full): sorted and inferred; NULL only on cancellation */
QsGraph *qs_target_apply(const QsTargetChoice *choice, const QsGraph *graph, QsEvaluator evaluate,
                         QsDeclineLog *log, const QsJob *job, GError **error);

extern const QsTarget qs_target_ort_x64;
extern const QsTarget qs_target_ort_arm64;
extern const QsTarget qs_target_openvino_npu;
extern const QsTarget qs_target_builtin;
/* Not a runtime: folds constants, their DQs too, and fuses nothing. */
extern const QsTarget qs_target_unfused;
