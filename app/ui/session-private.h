#pragma once

#include "app/ui/history.h"
#include "app/ui/session.h"
#include "app/ui/work.h"

/* A slot holds one work; starting another there abandons it. */
typedef enum {
  QS_SLOT_OPEN,
  QS_SLOT_LAYOUT,
  QS_SLOT_CONFIG,
  QS_SLOT_SAMPLES,
  QS_SLOT_REFERENCE,
  QS_SLOT_INSPECT,
  QS_SLOT_ACTIVITY,
  QS_N_SLOTS,
} QsSlot;

typedef struct {
  QsSlot slot;
  QsActivity activity;
  QsWorkFunc run;
  GDestroyNotify free_result;
  /* Takes in a result. Returns: what changed, of QsChange */
  guint (*accept)(QsSession *self, const QsWorkInput *input, gpointer result);
  const char *failure; /* a heading, not yet translated */
} QsWorkType;

struct _QsSession {
  GObject parent_instance;
  QsState state;
  QsHistory *history;
  QsWork *works[QS_N_SLOTS];
  const QsWorkType *work_types[QS_N_SLOTS];
  guint progress_timer;

  QsOpenRequest to_follow; /* the files to read once the model is open */
  QsWorkInput profiled;    /* what the profile was made of */
  QsInspection *checked;   /* (nullable): the findings on its samples */
  /* (nullable): from the current samples. It serves any config, so it outlives an undo. */
  QsCalibration *calibration;
  /* Unset by each calibration, so that one that fails or is cancelled is not retried unasked. */
  gboolean may_calibrate;
};

/* Brings the derived parts of the state up to date, and tells the widgets. */
void qs_session_emit_changed(QsSession *self, guint changes);
void qs_session_emit_notice(QsSession *self, const char *text);
/* Gives the work the state as it is now. @path: (nullable) */
void qs_session_start(QsSession *self, const QsWorkType *type, const char *path);
/* The same for an activity, of which none may be running. @input: what the state does not hold */
void qs_session_start_activity(QsSession *self, const QsWorkType *type, QsWorkInput input);
void qs_session_abandon(QsSession *self, QsSlot slot);
/* To be called when the history's current config is another. Returns: what changed */
guint qs_session_follow_config(QsSession *self);
void qs_session_inspect(QsSession *self);
/* Calibrates, if INT8 waits for it and nothing is in the way. Returns: what changed */
guint qs_session_calibrate_if_needed(QsSession *self);
