/* Latency and accuracy, for the whole model and for each source node.
 *
 * An SQNR is in dB: +INFINITY where there is no error, -INFINITY where the result holds NaN or
 * has overflowed, NAN where it was not measured. A latency is the median of the timed runs, and
 * its spread is half their interquartile range. */
#pragma once

#include "core/config/config.h"
#include "core/graph/finding.h"
#include "core/graph/model.h"
#include "core/metrics/output-error.h"
#include "core/samples/samples.h"

typedef struct QsProfiling QsProfiling;
typedef struct QsRunner QsRunner;

/* One way to run the model. runs.c has the table. */
typedef struct {
  const char *name; /* in JSON and traces */
  /* Not yet translated. NULL for a run that only serves a figure, and is not listed. */
  const char *label;
  const char *phrase; /* the same inside a sentence */
  gboolean is_judged; /* on the samples; any other is only timed */
  /* Returns: (nullable): a new runner, or another run's; NULL with no error if there is no such run
   */
  QsRunner *(*open)(const QsProfiling *profiling, const QsJob *job, GError **error);
} QsRunKind;

/* Every profile has these: with no Q/DQ fusion; as predicted for the target; our optimizer's best.
 */
extern const QsRunKind qs_run_unfused, qs_run_target, qs_run_builtin;
/* The target's run of the options' earlier profile, with its accuracy. It is timed anew, in turns
 * with the others, since a machine's speed drifts. */
extern const QsRunKind qs_run_earlier;
/* The target's run after qs_repair_all(), if there is something to repair. */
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
} QsNodeTime;

typedef struct {
  const QsRunKind *kind;
  double latency_ms;
  double spread_ms;
  double untimed_ms; /* of runs whose steps are not timed */
  double work_ms[QS_N_WORK_KINDS];
  double sqnr_db;    /* of the model's outputs: the worst one */
  GArray *steps;     /* of QsStepProfile */
  QsNodeTime *nodes; /* by source handle */
} QsRunProfile;

typedef struct {
  QsPrecision precision; /* as in QsNodeStatus */
  QsPrecision ran;
  double sqnr_db;       /* accumulated, in the target's run */
  double local_sqnr_db; /* its own: with the reference's tensors as its inputs */
  QsHandle measured_at; /* itself, the last node of its fused step, or QS_NO_HANDLE */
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
  char *target;     /* resolved */
  char *reference;  /* (nullable): its path; NULL for the source model, run unfused */
  const char *isa;
  double peak_macs[QS_WORK_CONVERSION]; /* what one core can do in a second, by kind of work */
  guint n_threads;
  guint n_runs;
  guint n_samples;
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
  gboolean emulate_saturation; /* in the target's run */
  QsProfile *earlier;          /* (nullable): of the same model, to be compared with */
} QsProfileOptions;

/* Calibrates on a part of the samples if need be, and judges on those that the calibration has not
 * seen. Returns: (transfer full) */
QsProfile *qs_profile(QsModel *model, const QsConfig *config, const QsProfileOptions *options,
                      const QsJob *job, GError **error);
QsProfile *qs_profile_ref(QsProfile *profile);
void qs_profile_unref(QsProfile *profile);

/* Returns: (nullable) (transfer none) */
QsRunProfile *qs_profile_run(const QsProfile *profile, const QsRunKind *kind);

/* Which outputs and samples the SQNRs leave out. Returns: (nullable) (transfer full): sentences */
char *qs_profile_dup_warning(const QsProfile *profile);

/* How much longer the source @nodes (of QsHandle) and their Q/DQ take in the target's run than
 * fully fused, in ms; never negative. Each node counts once, however often it is listed. */
double qs_profile_cost(const QsProfile *profile, const GArray *nodes);
/* Whether the spreads of those nodes' times cover that cost. */
gboolean qs_profile_cost_is_noise(const QsProfile *profile, const GArray *nodes);

/* Whether the latencies of two runs lie further apart than their spreads. */
gboolean qs_runs_differ(const QsRunProfile *a, const QsRunProfile *b);

/* The milliseconds of the target's run that qs_repair_all() saves; 0 if that is within the noise.
 */
double qs_profile_repair_saving(const QsProfile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsProfile, qs_profile_unref)
