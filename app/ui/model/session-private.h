#pragma once

#include "app/ui/model/draft.h"
#include "app/ui/model/file-watch.h"
#include "app/ui/model/history.h"
#include "app/ui/model/session.h"
#include "app/ui/model/work.h"

/* A slot holds one work; starting another there abandons it. */
typedef enum {
  QS_SLOT_OPEN,
  QS_SLOT_RELOAD,
  QS_SLOT_LAYOUT,
  QS_SLOT_SIDE,
  QS_SLOT_CONFIG,
  QS_SLOT_CHOOSE,
  QS_SLOT_SAVE,
  QS_SLOT_SAMPLES,
  QS_SLOT_LABELS,
  QS_SLOT_REFERENCE,
  QS_SLOT_IMPORT,
  QS_SLOT_INSPECT,
  QS_SLOT_TENSOR,
  QS_SLOT_ACTIVITY,
  QS_SLOT_ESTIMATE, /* nothing waits for it, and an activity ends it */
  QS_SLOT_DRAFT,    /* nothing waits for it */
  QS_N_SLOTS,
} QsWorkSlot;

typedef struct {
  QsWorkSlot slot;
  QsActivity activity;
  QsWorkFunc run;
  GDestroyNotify free_result;
  /* (nullable): takes in a result. Returns: what changed, of QsChange */
  guint (*accept)(QsSession *self, const QsWorkInput *input, gpointer result);
  const char *failure;    /* a heading, not yet translated */
  gboolean fails_quietly; /* with an alert, not a dialog: the user did not ask for it */
  /* (nullable): takes in a partial result of an activity. Returns: what changed */
  guint (*accept_posted)(QsSession *self, gpointer item);
} QsWorkType;

typedef struct QsSharedEstimator QsSharedEstimator;

struct _QsSession {
  GObject parent_instance;
  QsState state;
  QsHistory *history;
  QsWork *works[QS_N_SLOTS];
  const QsWorkType *work_types[QS_N_SLOTS];
  guint progress_timer;

  gint64 activity_start;
  gboolean reveals_after_layout;

  QsOpenRequest requested;        /* the files that go with the model that is being opened */
  QsOpenRequest to_follow;        /* those of the open model */
  gboolean samples_are_due;       /* once the config says how to read them */
  QsSampleOptions sample_options; /* that they were last read with */
  QsFileWatch *model_watch;
  QsFileWatch *config_watch;
  QsConfig *offered; /* (nullable): what QS_ALERT_OUTSIDE_EDIT would load */
  QsDraft *orphan;   /* (nullable): what QS_ALERT_DRAFT would restore */
  QsDraft *draft;    /* (nullable): of the unsaved edits */
  guint draft_timer;

  QsSharedEstimator *estimator; /* (nullable) */
  QsWorkInput probed;           /* what the sensitivity was measured on */
  QsWorkInput tuned;            /* what the candidates were found for */
  QsConfig *applied;            /* (nullable): the candidate that was applied last */
  QsConfig *applied_pins;
  QsWorkInput profiled;  /* what the profile was made of */
  QsInspection *checked; /* (nullable): the findings on its samples */
  /* (nullable): from the current samples. It serves any config, so it outlives an undo. */
  QsCalibration *calibration;
  /* Unset by each calibration, so that one that fails or is cancelled is not retried unasked. */
  gboolean may_calibrate;
};

/* Brings the derived parts of the state up to date, and tells the widgets. */
void qs_session_emit_changed(QsSession *self, guint changes);
void qs_session_emit_notice(QsSession *self, const char *text);
/* @format: has one %s, for the name of the file at @path */
void qs_session_emit_file_notice(QsSession *self, const char *format, const char *path);
/* Gives the work the state as it is now. @path: (nullable) */
void qs_session_start(QsSession *self, const QsWorkType *type, const char *path);
/* @input: what the state does not hold. Its request is (transfer full) */
void qs_session_start_with(QsSession *self, const QsWorkType *type, QsWorkInput input);
/* The same for an activity, of which none may be running. */
void qs_session_start_activity(QsSession *self, const QsWorkType *type, QsWorkInput input);
void qs_session_abandon(QsSession *self, QsWorkSlot slot);
/* To be called when the history's current config is another. Returns: what changed */
guint qs_session_follow_config(QsSession *self);
void qs_session_inspect(QsSession *self);
/* Calibrates, if INT8 waits for it and nothing is in the way. Returns: what changed */
guint qs_session_calibrate_if_needed(QsSession *self);

/* Says that input->path is written. */
guint qs_session_accept_export(QsSession *self, const QsWorkInput *input, gpointer result);

/* session-config.c. @config: (transfer full). Paths may be NULL. */
guint qs_session_start_history(QsSession *self, QsConfig *config, const char *path);
void qs_session_read_config(QsSession *self, const char *path, const char *reference);
void qs_session_reread_config(QsSession *self);
void qs_session_stop_rereading_config(QsSession *self);

/* session-files.c */
void qs_session_forget_model(QsSession *self);
void qs_session_read_samples_if_due(QsSession *self);

/* session-estimate.c */
void qs_session_estimate_if_needed(QsSession *self);
void qs_session_forget_estimate(QsSession *self, gboolean with_estimator);

/* session-side.c: after a change of the folding, and of the config */
void qs_session_renew_side(QsSession *self);
void qs_session_renew_comparison(QsSession *self);
void qs_side_unref(QsSide *side);

/* session-tensor.c */
void qs_session_renew_tensor(QsSession *self);
void qs_session_close_tensor(QsSession *self);

/* session-tuning.c. The first finds what is stale, and returns: what changed */
guint qs_session_update_staleness(QsSession *self);
void qs_session_forget_tuning(QsSession *self);

/* session-watch.c */
void qs_session_set_alert(QsSession *self, QsAlert alert, const char *text);
/* As an alert, unless one is waiting for an answer. */
void qs_session_emit_note(QsSession *self, const char *text);
void qs_session_watch_model(QsSession *self);
/* Makes @path (nullable) the config's file. */
void qs_session_watch_config(QsSession *self, const char *path);

/* session-drafts.c */
void qs_session_offer_draft(QsSession *self);
/* Writes or removes the draft, as the edits demand. */
void qs_session_keep_draft(QsSession *self);
void qs_session_drop_draft(QsSession *self);
/* Removes the orphan's files. */
void qs_session_drop_orphan(QsSession *self);
