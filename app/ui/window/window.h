/* The main window: one session, and the panes that show it. */
#pragma once

#include <adwaita.h>

#include "app/ui/model/session.h"

#define QS_TYPE_WINDOW (qs_window_get_type())
G_DECLARE_FINAL_TYPE(QsWindow, qs_window, QS, WINDOW, AdwApplicationWindow)

/* Each returns: (transfer none) */
QsWindow *qs_window_new(GtkApplication *application);
QsSession *qs_window_get_session(QsWindow *self);
