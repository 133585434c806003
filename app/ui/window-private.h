#pragma once

#include "app/ui/config-pane.h"
#include "app/ui/dialogs.h"
#include "app/ui/graph-pane.h"
#include "app/ui/results-pane.h"
#include "app/ui/window.h"

typedef void (*QsWindowFunc)(QsWindow *self);

struct _QsWindow {
  AdwApplicationWindow parent_instance;
  AdwWindowTitle *window_title;
  GtkWidget *setup_buttons;
  GtkWidget *run_buttons;
  GtkMenuButton *target_button;
  GtkMenuButton *data_button;
  GtkMenuButton *reference_button;
  GMenu *targets_section;
  GMenu *versions_section;
  GMenu *options_section;
  AdwToastOverlay *toasts;
  GtkStack *pages;
  GMenu *recent_section;
  GtkBox *recent_list;
  GtkPaned *side_split;
  GtkPaned *inspector_split;
  GtkPaned *results_split;
  GtkWidget *side_bar;
  GtkStack *side_pages;
  QsConfigPane *config_pane;
  QsGraphPane *graph_pane;
  QsResultsPane *profile_pane;
  QsPane *inspector;

  QsSession *session;
  const QsState *state;
  /* What the user set out to do before being asked to save, and with which file. */
  QsWindowFunc after_saving;
  char *pending_path;
  QsExportForm export_form; /* while its file is being chosen */
};

/* window-actions.c */
void qs_window_add_actions(QsWindow *self);
/* Enables and checks the actions as the state demands. */
void qs_window_update_actions(QsWindow *self, guint changes);
void qs_window_enable(QsWindow *self, const char *action, gboolean enabled);
void qs_window_set_state(QsWindow *self, const char *action, GVariant *state);

/* window-target.c */
void qs_window_add_target_actions(QsWindow *self);
void qs_window_update_target(QsWindow *self);

/* window-view.c */
void qs_window_add_view_actions(QsWindow *self);
void qs_window_update_view_actions(QsWindow *self, gboolean has_model);

/* window-export.c */
void qs_window_add_export_actions(QsWindow *self);
/* Whether the graph that the target makes is standard ONNX, and so can be exported. */
gboolean qs_window_can_export_target(QsWindow *self);

/* window-files.c */
typedef struct {
  const char *name; /* not yet translated */
  const char *suffixes[8];
} QsFileKind;

extern const QsFileKind qs_model_files;
extern const QsFileKind qs_config_files;
extern const QsFileKind qs_json_files;

/* Starts in the folder of the config or the model. @kind, @name: (nullable) */
void qs_window_choose(QsWindow *self, GtkFileChooserAction action, const char *title,
                      const QsFileKind *kind, const char *name, QsPathFunc chosen);
/* The model's name with @ending in place of ".onnx". Returns: (transfer full) */
char *qs_window_suggest_name(QsWindow *self, const char *ending);
void qs_window_add_file_actions(QsWindow *self);
/* Calls @next now, or once the user has saved or given up the edits; never if they cancel. */
void qs_window_guard_edits(QsWindow *self, QsWindowFunc next);

/* window-memory.c */
void qs_window_recall(QsWindow *self);
void qs_window_memorize(QsWindow *self);
void qs_window_show_recent(QsWindow *self);
