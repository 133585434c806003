/* The accepted repairs: a row for each kind, which opens to its tensors. */
#pragma once

#include <gtk/gtk.h>

#include "core/config/config.h"

/* Replaces the rows in @box. Those that were open stay open. */
void qs_show_accepted_repairs(GtkBox *box, const QsConfig *config);
