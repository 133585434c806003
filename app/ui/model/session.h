/* All that a window knows: the model, the user's edits, the results, and the work under way.
 * It has no widgets. They read its state and follow its signals:
 *
 *   changed (guint changes)                           of QsChange
 *   failed (const char *heading, const char *message)
 *   notice (const char *text)                         something went well
 *   previewed (QsPreview *preview)                    repairs await an answer
 *   saved ()                                          the config is in its file */
#pragma once

#include <gtk/gtk.h>

#include "app/view/scene.h"
#include "core/analysis/export.h"
#include "core/analysis/profile/quick-estimate.h"
#include "core/analysis/saturation.h"
#include "core/analysis/search/tune.h"
#include "core/analysis/tensor-view.h"

typedef enum {
  QS_CHANGE_MODEL = 1 << 0, /* comes with all the others */
  QS_CHANGE_DIAGRAM = 1 << 1,
  QS_CHANGE_CONFIG = 1 << 2,
  QS_CHANGE_INSPECTION = 1 << 3,
  QS_CHANGE_PROFILE = 1 << 4, /* or whether it is stale */
  QS_CHANGE_OPTIONS = 1 << 5,
  QS_CHANGE_SELECTION = 1 << 6,
  QS_CHANGE_ACTIVITY = 1 << 7,
  QS_CHANGE_SENSITIVITY = 1 << 8, /* or whether it is stale */
  QS_CHANGE_TUNING = 1 << 9,
  QS_CHANGE_SIDE = 1 << 10,
  QS_CHANGE_TENSOR = 1 << 11,
  QS_CHANGE_ALL = (1 << 12) - 1,
  QS_CHANGE_REVEAL = 1 << 12,  /* the selection is to be brought into view */
  QS_CHANGE_FRESH = 1 << 13,   /* the result that changed is one that the user asked for */
  QS_CHANGE_IMPORT = 1 << 14,  /* ONNX Runtime's profile has just been read */
  QS_CHANGE_PALETTE = 1 << 15, /* the desktop's style; only panes are told */
} QsChange;

/* The long jobs. One runs at a time, so that none disturbs another's timing. */
typedef enum {
  QS_ACTIVITY_NONE,
  QS_ACTIVITY_CALIBRATING,
  QS_ACTIVITY_PROFILING,
  QS_ACTIVITY_EXPORTING,
  QS_ACTIVITY_PREVIEWING,
  QS_ACTIVITY_PROBING, /* the sensitivity */
  QS_ACTIVITY_TUNING,
} QsActivity;

/* What waits for the user's answer without being in the way. */
typedef enum {
  QS_ALERT_NONE,
  QS_ALERT_NOTE,         /* only to be dismissed */
  QS_ALERT_OUTSIDE_EDIT, /* the config's file has changed under unsaved edits */
  QS_ALERT_DRAFT,        /* unsaved edits have outlived a crash */
} QsAlert;

typedef enum {
  QS_SIDE_TARGET,
  QS_SIDE_MODEL,
  QS_SIDE_SUBGRAPH,
} QsSideKind;

/* The graph beside the model's. Reference-counted and unchanging. */
typedef struct QsSide QsSide;
struct QsSide {
  QsSideKind kind;
  char *title;
  QsDiagram *diagram;
  QsComparison *comparison; /* NULL for a subgraph */
  QsSide *outer;            /* (nullable): the one that it was opened from */
};

typedef struct {
  const QsMetric *metric;
  double budget;
  QsObjective objective;
  gboolean keeps_pins;
} QsGoal;

typedef struct {
  QsGoal goal;
  GPtrArray *candidates;   /* of QsCandidate; it grows while the tuner runs */
  const QsCandidate *best; /* one of those, once it has ended */
  gboolean was_cancelled;
  gboolean is_stale;
} QsTuningState;

/* Pointers may be NULL; but model, diagram and config come together. */
typedef struct {
  QsModel *model;
  QsDiagram *diagram;
  QsFolding folding; /* as asked; the diagram follows */
  GStrv shapes;      /* the inputs that the user fixed, as "NAME=1x3" */
  QsSide *side;

  const QsConfig *config;
  char *config_path;
  gboolean is_edited;
  gboolean file_is_ahead; /* it has edits from elsewhere, which saving would replace */
  gboolean can_undo;
  gboolean can_redo;

  QsInspection *inspection; /* of an earlier config while is_inspecting */
  gboolean check_is_stale;  /* a profile had checked it on samples, before the last change */
  QsProfileOptions options; /* with the samples, and the config's reference */
  QsSamples *labelled;      /* the same samples with their labels */
  char *labels_path;
  QsProfile *profile;
  QsImportedProfile *imported;
  gboolean profile_is_stale;
  gboolean has_estimate; /* of the config as it is now, while the profile is stale */
  QsQuickEstimate estimate;
  QsSensitivity *sensitivity;
  gboolean sensitivity_is_stale;
  QsTuningState tuning;

  GtkBitset *selection; /* of node handles */
  QsHandle cursor;      /* the selected node that was picked last, or QS_NO_HANDLE */
  QsHandle side_cursor; /* the node of the side's graph that was picked since, or QS_NO_HANDLE */
  QsPort port; /* of the cursor: the tensor that is open. Without one its node is QS_NO_HANDLE */
  QsTensorView *tensor; /* its numbers, or else why there are none, once they are known */
  char *tensor_problem;

  gboolean is_opening;
  gboolean is_saving;
  gboolean is_inspecting;
  gboolean is_settling; /* a file is being read, or the diagram or the findings renewed */
  QsActivity activity;
  double progress;
  double seconds_left; /* NAN if there is no telling */
  char *stage;
  QsAlert alert;
  char *alert_text;
} QsState;

/* Borrows from @state. */
QsScene qs_state_get_scene(const QsState *state);
/* The one node that was picked last, in either graph. Returns: (nullable) */
const QsNode *qs_state_find_inspected(const QsState *state);
/* Whether a node can saturate on AVX2, whatever the samples have shown. */
gboolean qs_state_can_saturate(const QsState *state);
gboolean qs_state_shows_port(const QsState *state, QsPort port);
/* Returns: (nullable): "1x3", if the user fixed @input */
const char *qs_state_find_shape(const QsState *state, const char *input);
/* The innermost scope around the cursor that is open, or else that has more nodes than are
 * selected. Returns: it, or QS_NO_SCOPE */
guint qs_state_find_next_scope(const QsState *state, gboolean must_be_open);

/* What repairs would change. Reference-counted. */
typedef struct {
  QsConfig *config; /* whose last n_added repairs they are */
  guint n_added;
  QsInspection *before;
  QsInspection *after;
  gboolean is_exact;
  gboolean is_slower;
  double worst_loss_db; /* NAN if no constant changes */
  QsCureReport cures;   /* if the whole model is repaired */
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
  char *labels;
} QsOpenRequest;

/* Frees its paths. */
void qs_open_request_clear(QsOpenRequest *request);
/* Replaces its paths with copies of those of @other. */
void qs_open_request_set(QsOpenRequest *request, const QsOpenRequest *other);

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
void qs_session_import_profile(QsSession *self, const char *path);
/* @path: (nullable): NULL for none */
void qs_session_open_samples(QsSession *self, const char *path);
void qs_session_open_labels(QsSession *self, const char *path);
void qs_session_open_reference(QsSession *self, const char *path);
/* Each reads the model again, and keeps the config. @sizes: "1x3"; empty to free them */
void qs_session_reload(QsSession *self);
void qs_session_fix_shape(QsSession *self, const char *input, const char *sizes);
void qs_session_answer_alert(QsSession *self, gboolean accepts);

void qs_session_set_folding(QsSession *self, const QsFolding *folding);
void qs_session_toggle_scope(QsSession *self, const char *path);
void qs_session_toggle_tensor(QsSession *self, QsPort port);

/* Each shows a graph beside the model's. @path: (nullable): NULL for the reference */
void qs_session_show_target(QsSession *self);
void qs_session_show_model(QsSession *self, const char *path);
/* Does nothing unless @node, of either graph, has that subgraph or function. */
void qs_session_show_body(QsSession *self, const QsNode *node, guint index);
/* @goes_back: to the one that it was opened from, if any */
void qs_session_close_side(QsSession *self, gboolean goes_back);

void qs_session_set_max_samples(QsSession *self, guint max_samples);
void qs_session_set_threads(QsSession *self, guint n_threads);
void qs_session_set_emulation(QsSession *self, gboolean emulate_saturation);

/* Makes @config (transfer full) a step that can be undone, unless it changes nothing. */
void qs_session_edit(QsSession *self, QsConfig *config);
/* Gives @precision to those of @nodes that can take one. */
void qs_session_choose(QsSession *self, const GtkBitset *nodes, QsPrecision precision);
/* Accepts its repairs, as one step. */
void qs_session_apply_preview(QsSession *self, const QsPreview *preview);
void qs_session_apply_candidate(QsSession *self, const QsCandidate *candidate);
/* The config without the choices that the tuner made. Returns: (transfer full) */
QsConfig *qs_session_dup_pins(QsSession *self);
/* @steps: -1 to undo, 1 to redo */
void qs_session_step_history(QsSession *self, int steps);
/* Ends in "saved" or "failed". Needs !is_saving. */
void qs_session_save_config(QsSession *self, const char *path);

/* Each needs QS_ACTIVITY_NONE. */
void qs_session_calibrate(QsSession *self);
void qs_session_profile(QsSession *self);
void qs_session_export(QsSession *self, const char *path, QsExportForm form);
/* As Glow's list of FP16 nodes. That is a copy: the config keeps its own file, and its edits. */
void qs_session_save_for_glow(QsSession *self, const char *path);
/* @look: (transfer full) */
void qs_session_export_picture(QsSession *self, const char *path, QsLook *look);
/* Each writes the profile, or the tensor that is open, if there still is one. */
void qs_session_export_csv(QsSession *self, const char *path);
void qs_session_export_trace(QsSession *self, const char *path);
void qs_session_save_tensor(QsSession *self, const char *path);
/* Both need samples. */
void qs_session_measure_sensitivity(QsSession *self);
void qs_session_tune(QsSession *self, const QsGoal *goal);
/* Ends in "previewed", unless the config changes first.
 * @candidate: (nullable): the config with more repairs; NULL for all that are harmless */
void qs_session_preview(QsSession *self, const QsConfig *candidate);
/* The tuner keeps the best that it has. */
void qs_session_cancel(QsSession *self);

/* @cursor: one of @nodes; anything else stands for the first */
void qs_session_select(QsSession *self, const GtkBitset *nodes, QsHandle cursor, gboolean reveal);
/* @node: QS_NO_HANDLE for none */
void qs_session_select_one(QsSession *self, QsHandle node, gboolean reveal);
/* Every node that has a card; with @same_op only those with the operator of a selected one. */
void qs_session_select_all(QsSession *self, gboolean same_op);
/* Grows the selection to the next scope around the cursor. */
void qs_session_select_scope(QsSession *self);
/* With its partner in the model. @node: QS_NO_HANDLE for none */
void qs_session_select_in_side(QsSession *self, QsHandle node);

/* Returns: (transfer full): of QsHandle */
GArray *qs_list_handles(const GtkBitset *nodes);
