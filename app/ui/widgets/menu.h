/* Menus from tables. */
#pragma once

#include <gtk/gtk.h>

/* A row without an action starts a section, with the label as its heading. */
typedef struct {
  const char *label;  /* (nullable): not yet translated */
  const char *action; /* (nullable): a detailed name */
  gboolean hides_if_disabled;
} QsMenuRow;

/* Returns: (transfer full) */
GMenu *qs_menu_new(const QsMenuRow *rows, gsize n_rows);
/* An item that gives @action the string @target. @label: plain text, without a mnemonic */
void qs_menu_append_choice(GMenu *menu, const char *label, const char *action, const char *target);
/* Gives @menu the items of @source, unless it has their labels already: it may be open. */
void qs_menu_replace_items(GMenu *menu, GMenu *source);
/* @button: a menu button or a split button */
void qs_menu_attach(gpointer button, const QsMenuRow *rows, gsize n_rows);
