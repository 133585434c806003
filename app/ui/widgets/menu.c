#include "app/ui/widgets/menu.h"

#include <glib/gi18n.h>

GMenu *
qs_menu_new(const QsMenuRow *rows, gsize n_rows)
{
  GMenu *menu = g_menu_new();
  g_autoptr(GMenu) section = NULL;

  for (const QsMenuRow *row = rows; row < rows + n_rows; row++) {
    if (!section || !row->action) {
      g_clear_object(&section);
      section = g_menu_new();
      g_menu_append_section(menu, row->label && !row->action ? _(row->label) : NULL,
                            G_MENU_MODEL(section));
    }
    if (!row->action)
      continue;

    g_autoptr(GMenuItem) item = g_menu_item_new(_(row->label), row->action);
    if (row->hides_if_disabled)
      g_menu_item_set_attribute(item, "hidden-when", "s", "action-disabled");
    g_menu_append_item(section, item);
  }
  return menu;
}

void
qs_menu_attach(gpointer button, const QsMenuRow *rows, gsize n_rows)
{
  g_autoptr(GMenu) menu = qs_menu_new(rows, n_rows);

  g_object_set(button, "menu-model", menu, NULL);
}
