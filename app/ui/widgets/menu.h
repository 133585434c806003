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
/* @button: a menu button or a split button */
void qs_menu_attach(gpointer button, const QsMenuRow *rows, gsize n_rows);
