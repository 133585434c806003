/* Buttons for repairs. Each carries its repairs as the target of an action of the window. */
#pragma once

#include <gtk/gtk.h>

/* Pairs of a kind and a tensor, whose name need not be UTF-8. */
#define QS_REPAIRS_TYPE "a(say)"
#define QS_REPAIR_FORMAT "(s^ay)"

/* Adds a button for each kind of repair that @findings (of QsFinding) offer, which mends all of
 * them that offer it: at once, or after a preview. */
void qs_append_repair_buttons(GtkBox *box, const GPtrArray *findings, gboolean previews);
