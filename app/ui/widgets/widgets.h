/* Small pieces that the panes build their changing parts from. Text is never markup. */
#pragma once

#include <gtk/gtk.h>

#include "app/view/palette.h"
#include "core/analysis/profile/profile.h"

/* As the desktop is now. Returns: (transfer none) */
const QsPalette *qs_palette_get(void);
QsColor qs_work_color(QsWorkKind work);

/* Each returns a floating widget. @classes: (nullable): CSS classes, separated by spaces */

/* One line, shortened in the middle if it must be. */
GtkWidget *qs_line_new(const char *text, const char *classes);
GtkWidget *qs_paragraph_new(const char *text, const char *classes);
GtkWidget *qs_box_new(GtkOrientation orientation, int spacing, const char *classes);
/* A flat button with @label as its tooltip. @target: (nullable): consumed if it is floating */
GtkWidget *qs_icon_button_new(const char *icon, const char *label, const char *action,
                              GVariant *target);
/* A patch of colour and its meaning. */
GtkWidget *qs_legend_entry_new(QsColor color, const char *text);
GtkWidget *qs_symbol_entry_new(const char *symbol, QsColor color, const char *text);

/* Replaces the children of @legend with the colours of qs_work_color(). */
void qs_fill_work_legend(GtkBox *legend);
/* A dim @key, and @value (transfer full) at the other end of the line.
 * Returns: (transfer none): the value's label */
GtkWidget *qs_add_fact(GtkBox *box, const char *key, char *value);
/* @text: (transfer full) */
void qs_add_paragraph(GtkBox *box, char *text, const char *classes);

/* Takes text from a model or a file's name as it is. */
void qs_label_set_raw_text(GtkLabel *label, const char *text);
/* @text: (transfer full) */
void qs_label_take_text(GtkLabel *label, char *text);
void qs_box_clear(GtkBox *box);
void qs_widget_set_class(GtkWidget *widget, const char *name, gboolean is_set);
