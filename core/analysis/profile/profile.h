/* Latency and accuracy, for the whole model and for each source node.
 *
 * An SQNR is in dB: +INFINITY where there is no error, -INFINITY where the result holds NaN or
 * has overflowed, NAN where it was not measured. A latency is the median of the timed runs, and
 * its spread is half their interquartile range. */
#pragma once

#include "core/config/config.h"
#include "core/engines/engine.h"
#include "core/graph/finding.h"
#include "core/metrics/evaluation.h"

typedef struct QsProfiling QsProfiling;
typedef struct QsSubject QsSubject;

/* One way to run the model. runs.c has the table. */
typedef struct {
  const char *name; /* in JSON and traces */
  /* Not yet translated. NULL for a run that only serves a figure, and is not listed. */
  const char *label;
  const char *phrase; /* the same inside a sentence */
  gboolean is_judged; /* on the samples; any other is only timed */
  /* Returns: (nullable): a new one, or another run's; NULL with no error if there is no such run */
  QsSubject *(*open)(const QsProfiling *profiling, const QsJob *job, GError **error);
} QsRunKind;

/* Every profile has these, on our kernels: with no Q/DQ fusion; as predicted for the target; our
 * optimizer's best. With an obstacle they are not listed, and their latencies are NAN. */
extern const QsRunKind qs_run_unfused, qs_run_target, qs_run_builtin;
/* The export in the user's runtime, if there is one. Its total is from runs without a profiler, and
 * its steps share that out. */
extern const QsRunKind qs_run_engine;

/* The rest are where qs_profile_deployed() is. */

/* The reference, or else the source if that has no integers. In a runtime, it has no steps. */
extern const QsRunKind qs_run_float;
/* The model of the options' earlier profile, with its accuracy. It is timed anew, in turns with the
 * others, since a machine's speed drifts. */
extern const QsRunKind qs_run_earlier;
/* The model after qs_repair_all(), if there is something to repair. */
extern const QsRunKind qs_run_repaired;

typedef enum {
  QS_WORK_INTEGER,
  QS_WORK_FLOAT,
  QS_WORK_CONVERSION, /* Q, DQ, Cast and layout changes */
  QS_N_WORK_KINDS,
} QsWorkKind;

/* "integer", "float", "conversion" */
const char *qs_work_kind_name(QsWorkKind kind);

typedef struct {
  const char *op;     /* interned */
  const char *kernel; /* interned */
  QsWorkKind work;
  GArray *nodes; /* of QsHandle: the source nodes that it stands for, the main one first */
  double latency_ms;
  double spread_ms;
  guint64 macs;
  guint64 bytes;     /* of its inputs, weights and outputs */
  double peak_share; /* of the multiply-adds that its threads can do at best; NAN without any */
} QsStepProfile;

typedef struct {
  /* A step's time goes to its main node; so a Q or DQ that is left has its own. */
  double latency_ms;
  double spread_ms;
  /* The time of the Q and DQ nodes that serve this node, for views that fold them away. It is
   * also in the latency_ms of those nodes. */
  double qdq_ms;
  guint n_steps[QS_N_WORK_KINDS]; /* those in either of the two times */
} QsNodeTime;

typedef struct {
  const QsRunKind *kind;
  double latency_ms;
  double spread_ms;
  double untimed_ms; /* of runs whose steps are not timed */
  double work_ms[QS_N_WORK_KINDS];
  /* A decoder's other times are of reading a prompt. These are of one more token; else NAN. */
  double decode_ms, decode_spread_ms;
  double sqnr_db; /* of the worst output that counts */
  QsScore score;  /* by the judge's metrics, of which the SQNR is one; empty if it is not judged */
  double *output_sqnr_db; /* (nullable): for each output that counts */
  GArray *steps;          /* of QsStepProfile */
  QsNodeTime *nodes;      /* by source handle */
} QsRunProfile;

typedef struct {
  QsPrecision precision; /* as in QsNodeStatus */
  QsPrecision ran;       /* in the engine, where its steps show that */
  QsPrecision predicted; /* the same in the target's graph */
  double sqnr_db;        /* accumulated, in the target's run */
  double local_sqnr_db;  /* its own: with the reference's tensors as its inputs */
  QsHandle measured_at;  /* itself, the last node of its fused step, or QS_NO_HANDLE */
} QsNodeProfile;

/* An output of which the reference has nothing to compare on some samples. */
typedef struct {
  guint n_samples;
  guint first_sample;
} QsUncompared;

/* Reference-counted and unchanging. */
typedef struct QsProfile QsProfile;
struct QsProfile {
  QsModel *model;
  QsConfig *config; /* with the calibration that was used */
  QsJudge *judge;
  char *target;        /* resolved */
  char *reference;     /* (nullable): its path; NULL for the source model, run unfused */
  QsEngineInfo engine; /* where the deployed run was timed: the builtin one after a failure */
  /* Of QsFinding: what the runtime refused, or did otherwise than predicted. */
  GPtrArray *findings;
  GPtrArray *notes;  /* sentences on what could not be measured in the engine */
  char *obstacle;    /* (nullable): why our kernels cannot run the model */
  gboolean is_float; /* the model is its own float model */
  const char *isa;
  double peak_macs[QS_WORK_CONVERSION]; /* what one core can do in a second, by kind of work */
  guint n_threads;
  guint n_runs;
  guint n_samples;
  guint n_prompt_tokens; /* of the timed sample, where decode steps are timed too */
  gboolean random_samples;
  gboolean emulate_saturation;
  /* With a calibration: it has seen none of the judged samples, or there were no others. */
  gboolean is_held_out;
  gboolean is_judged_on_seen;
  GPtrArray *runs;              /* of QsRunProfile */
  guint n_listed;               /* the first of those, which have a label */
  QsNodeProfile *nodes;         /* by source handle */
  QsUncompared *uncompared;     /* for each output */
  QsNodeProfile *earlier_nodes; /* (nullable): those of the options' earlier profile */
};

typedef struct {
  QsModel *reference; /* (nullable) */
  QsSamples *samples; /* (nullable): NULL for seeded random ones */
  guint max_samples;  /* judge on the first so many; 0 for all */
  guint n_runs;       /* timed runs of each kind; 0 for as many as suit the model's size */
  guint n_threads;
  gboolean emulate_saturation;  /* in the target's run */
  QsProfile *earlier;           /* (nullable): of the same model, to be compared with */
  const QsEngineChoice *engine; /* (nullable): NULL for our own kernels */
  QsCriteria criteria;
} QsProfileOptions;

/* Calibrates on a part of the samples if need be, and judges on those that the calibration has not
 * seen. Returns: (transfer full) */
QsProfile *qs_profile(QsModel *model, const QsConfig *config, const QsProfileOptions *options,
                      const QsJob *job, GError **error);
QsProfile *qs_profile_ref(QsProfile *profile);
void qs_profile_unref(QsProfile *profile);

/* Returns: (nullable) (transfer none) */
QsRunProfile *qs_profile_run(const QsProfile *profile, const QsRunKind *kind);

/* The run that stands for the deployed model: the engine's, or else the target's.
 * Returns: (transfer none) */
QsRunProfile *qs_profile_deployed(const QsProfile *profile);

/* What the budgets go by: that of the deployed run, or of the target's where it emulates a fault.
 * Returns: (transfer none) */
const QsScore *qs_profile_score(const QsProfile *profile);
/* Whether it has measured each budget, and found it kept. */
gboolean qs_profile_keeps_budgets(const QsProfile *profile);

/* The places in the output_sqnr_db of @run, the worst first. Returns: (transfer full): of guint */
GArray *qs_profile_rank_outputs(const QsProfile *profile, const QsRunProfile *run);

/* Each time is NAN if there is no such run, or it has no steps. */
QsNodeTime qs_profile_node_time(const QsProfile *profile, const QsRunKind *kind, QsHandle node);

/* Which outputs and samples the SQNRs leave out. Returns: (nullable) (transfer full): sentences */
char *qs_profile_dup_warning(const QsProfile *profile);

typedef struct {
  double ms;          /* never negative */
  gboolean is_noise;  /* the spreads of the nodes' times cover it */
  gboolean in_engine; /* else it is from our kernels */
} QsCost;

/* What the source @nodes (of QsHandle) and their Q/DQ cost; each counts once, however often it is
 * listed. Where the repairs change their steps in the engine, it is the time that this saves there.
 * Else it is how much longer they take in the target's run than fully fused, but no more than the
 * engine spends on them. */
QsCost qs_profile_cost(const QsProfile *profile, const GArray *nodes);

/* Whether the latencies of two runs lie further apart than their spreads. */
gboolean qs_runs_differ(const QsRunProfile *a, const QsRunProfile *b);

/* The milliseconds of the deployed run that qs_repair_all() saves; 0 if that is within the noise.
 */
double qs_profile_repair_saving(const QsProfile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsProfile, qs_profile_unref)
