/* All that a window knows: the model, the user's edits, the results, and the work under way.
 * It has no widgets. They read its state and follow its signals:
 *
 *   changed (guint changes)                           of QsChange
 *   failed (const char *heading, const char *message)
 *   notice (const char *text)                         something went well
 *   previewed (QsPreview *preview)                    repairs await an answer */
#pragma once

#include <gtk/gtk.h>

#include "core/analysis/export.h"
#include "core/analysis/inspect.h"
#include "core/analysis/profile.h"
#include "core/diagram/diagram.h"

typedef enum {
  QS_CHANGE_MODEL = 1 << 0, /* comes with all the others */
  QS_CHANGE_DIAGRAM = 1 << 1,
  QS_CHANGE_CONFIG = 1 << 2,
  QS_CHANGE_INSPECTION = 1 << 3,
  QS_CHANGE_PROFILE = 1 << 4, /* or whether it is stale */
  QS_CHANGE_OPTIONS = 1 << 5,
  QS_CHANGE_SELECTION = 1 << 6,
  QS_CHANGE_ACTIVITY = 1 << 7,
  QS_CHANGE_ALL = (1 << 8) - 1,
  QS_CHANGE_REVEAL = 1 << 8,  /* the selection is to be brought into view */
  QS_CHANGE_PALETTE = 1 << 9, /* from light to dark or back; only panes are told */
} QsChange;

/* The long jobs. One runs at a time, so that none disturbs another's timing. */
typedef enum {
  QS_ACTIVITY_NONE,
  QS_ACTIVITY_CALIBRATING,
  QS_ACTIVITY_PROFILING,
  QS_ACTIVITY_EXPORTING,
  QS_ACTIVITY_PREVIEWING,
} QsActivity;

/* Pointers may be NULL; but model, diagram and config come together. */
typedef struct {
  QsModel *model;
  QsDiagram *diagram;
  gboolean folded; /* as asked; the diagram follows */

  const QsConfig *config;
  char *config_path;
  gboolean is_edited;
  gboolean can_undo;
  gboolean can_redo;

  QsInspection *inspection; /* of an earlier config while is_settling */
  QsProfileOptions options; /* with the samples and the reference */
  QsProfile *profile;
  gboolean profile_is_stale;
  gboolean profile_judged_calibration; /* it was calibrated on the samples that judged it */

  GtkBitset *selection; /* of node handles */
  QsHandle cursor;      /* the selected node that was picked last, or QS_NO_HANDLE */

  gboolean is_opening;
  gboolean is_settling; /* a file is being read, or the diagram or the findings renewed */
  QsActivity activity;
  double progress;
  char *stage;
} QsState;

/* What repairs would change. Reference-counted. */
typedef struct {
  QsConfig *config; /* whose last n_added repairs they are */
  guint n_added;
  QsInspection *before;
  QsInspection *after;
  gboolean is_exact;
  gboolean is_slower;
  double worst_loss_db; /* NAN if no constant changes */
} QsPreview;

QsPreview *qs_preview_ref(QsPreview *preview);
void qs_preview_unref(QsPreview *preview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsPreview, qs_preview_unref)

/* Paths. All but the model may be NULL. */
typedef struct {
  char *model;
  char *config;
  char *data;
  char *reference;
} QsOpenRequest;

/* Frees its paths. */
void qs_open_request_clear(QsOpenRequest *request);

#define QS_TYPE_SESSION (qs_session_get_type())
G_DECLARE_FINAL_TYPE(QsSession, qs_session, QS, SESSION, GObject)

/* Returns: (transfer full) */
QsSession *qs_session_new(void);
/* Returns: (transfer none): the same pointer for all of its life */
const QsState *qs_session_get_state(QsSession *self);
/* Abandons all work. */
void qs_session_stop(QsSession *self);

/* Each reads in the background. What is there stays if that fails. */
void qs_session_open(QsSession *self, const QsOpenRequest *request);
void qs_session_open_config(QsSession *self, const char *path);
/* @path: (nullable): NULL for none */
void qs_session_open_samples(QsSession *self, const char *path);
void qs_session_open_reference(QsSession *self, const char *path);

void qs_session_set_folded(QsSession *self, gboolean folded);
void qs_session_set_max_samples(QsSession *self, guint max_samples);
void qs_session_set_threads(QsSession *self, guint n_threads);
void qs_session_set_emulation(QsSession *self, gboolean emulate_saturation);

/* Makes @config (transfer full) a step that can be undone, unless it changes nothing. */
void qs_session_edit(QsSession *self, QsConfig *config);
/* Gives @precision to those of @nodes that can take one. */
void qs_session_choose(QsSession *self, const GtkBitset *nodes, QsPrecision precision);
/* Accepts its repairs, as one step. */
void qs_session_apply_preview(QsSession *self, const QsPreview *preview);
/* @steps: -1 to undo, 1 to redo */
void qs_session_step_history(QsSession *self, int steps);
gboolean qs_session_save_config(QsSession *self, const char *path);

/* Each needs QS_ACTIVITY_NONE. */
void qs_session_calibrate(QsSession *self);
void qs_session_profile(QsSession *self);
void qs_session_export(QsSession *self, const char *path, QsExportForm form);
/* Ends in "previewed", unless the config changes first.
 * @candidate: (nullable): the config with more repairs; NULL for all that are harmless */
void qs_session_preview(QsSession *self, const QsConfig *candidate);
void qs_session_cancel(QsSession *self);

/* @cursor: one of @nodes; anything else stands for the first */
void qs_session_select(QsSession *self, const GtkBitset *nodes, QsHandle cursor, gboolean reveal);
/* @node: QS_NO_HANDLE for none */
void qs_session_select_one(QsSession *self, QsHandle node, gboolean reveal);
/* Every node that has a card; with @same_op only those with the operator of a selected one. */
void qs_session_select_all(QsSession *self, gboolean same_op);

/* Returns: (transfer full): of QsHandle */
GArray *qs_list_handles(const GtkBitset *nodes);
