#pragma once

#include "app/ui/model/session.h"

/* Asks where a runtime is, on this machine or another, and tries it. */
void qs_show_engine_dialog(GtkWindow *parent, QsSession *session, gboolean is_remote);
