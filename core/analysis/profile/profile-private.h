#pragma once

#include "core/analysis/profile/profile.h"
#include "core/engines/runner.h"
#include "core/quantize/apply.h"

struct QsProfiling {
  QsProfile *profile;
  const QsConfigured *configured;
  QsTargetChoice target;
  const QsProfile *earlier; /* (nullable) */
  QsSamples *given;         /* all samples */
  QsSamples *samples;       /* those that judge */
  /* From each QsRunKind of the profile to its QsRunner. Runs that would be the same share one, and
   * so may the reference and the unfused run. */
  GHashTable *runners;
  QsRunner *reference;
  GPtrArray *owned; /* each of those runners once */
};

static inline QsRunner *
qs_profiling_runner(const QsProfiling *profiling, const QsRunKind *kind)
{
  return g_hash_table_lookup(profiling->runners, kind);
}

/* runs.c: adds the runs that are judged, or else the others, with their runners. */
gboolean qs_profile_add_runs(const QsProfiling *profiling, gboolean judged, const QsJob *job,
                             GError **error);
void qs_run_profile_free(QsRunProfile *run);
/* What @profile timed as the target's run. Returns: (transfer full) */
QsRunner *qs_profile_rebuild_target(const QsProfile *profile, const QsJob *job, GError **error);

/* accuracy.c: the SQNR of each run and each node. */
gboolean qs_profile_accuracy(const QsProfiling *profiling, const QsJob *job, GError **error);
/* latency.c: the time of each run, step and node, on the first sample. */
gboolean qs_profile_latency(const QsProfiling *profiling, const QsJob *job, GError **error);
