#pragma once

#include "app/ui/model/session.h"

/* Asks for a budget, and starts the tuner. The session must have samples. */
void qs_show_tune_dialog(GtkWindow *parent, QsSession *session);
