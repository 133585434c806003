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

void
qs_menu_append_choice(GMenu *menu, const char *label, const char *action, const char *target)
{
  g_autoptr(GString) text = g_string_new(label);
  g_autoptr(GMenuItem) item = NULL;

  g_string_replace(text, "_", "__", 0);
  item = g_menu_item_new(text->str, NULL);
  g_menu_item_set_action_and_target(item, action, "s", target);
  g_menu_append_item(menu, item);
}

static char *
join_labels(GMenuModel *menu)
{
  GString *text = g_string_new(NULL);

  for (int i = 0; i < g_menu_model_get_n_items(menu); i++) {
    g_autofree char *label = NULL;
    if (g_menu_model_get_item_attribute(menu, i, G_MENU_ATTRIBUTE_LABEL, "s", &label))
      g_string_append_printf(text, "%s\n", label);
  }
  return g_string_free(text, FALSE);
}

void
qs_menu_replace_items(GMenu *menu, GMenu *source)
{
  g_autofree char *old = join_labels(G_MENU_MODEL(menu));
  g_autofree char *new = join_labels(G_MENU_MODEL(source));

  if (g_str_equal(old, new))
    return;
  g_menu_remove_all(menu);
  for (int i = 0; i < g_menu_model_get_n_items(G_MENU_MODEL(source)); i++) {
    g_autoptr(GMenuItem) item = g_menu_item_new_from_model(G_MENU_MODEL(source), i);
    g_menu_append_item(menu, item);
  }
}
