#pragma once

#include "app/ui/graph-pane.h"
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
  AdwToastOverlay *toasts;
  GtkStack *pages;
  QsPane *findings_pane;
  QsPane *nodes_pane;
  QsPane *config_pane;
  QsGraphPane *graph_pane;
  QsPane *activity_bar;
  QsPane *profile_pane;
  QsPane *inspector;

  QsSession *session;
  const QsState *state;
  gboolean hides_profile;
  /* What the user set out to do before being asked to save, and with which file. */
  QsWindowFunc after_saving;
  char *pending_path;
  QsExportForm export_form; /* while its file is being chosen */
};

/* window-actions.c */
void qs_window_add_actions(QsWindow *self);
/* Enables and checks the actions as the state demands. */
void qs_window_update_actions(QsWindow *self, guint changes);

/* window-files.c */
void qs_window_add_file_actions(QsWindow *self);
/* Whether the graph that the target makes is standard ONNX, and so can be exported. */
gboolean qs_window_can_export_target(QsWindow *self);
/* Calls @next now, or once the user has saved or given up the edits; never if they cancel. */
void qs_window_guard_edits(QsWindow *self, QsWindowFunc next);

/* window.c */
void qs_window_update_profile_pane(QsWindow *self);
