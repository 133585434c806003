/* The window's size and panes from one run to the next, and the recent models. */
#include "app/ui/window/window-private.h"

#include "app/ui/settings.h"
#include "app/ui/widgets/widgets.h"

#define MAX_PIXELS 10000 /* as in the schema */

typedef struct {
  const char *key;
  gpointer object;
  const char *property; /* an int or a boolean */
} Memory;

#define N_MEMORIES 8

static void
list_memories(QsWindow *self, Memory *memories)
{
  const Memory all[N_MEMORIES] = {
      {"width", self, "default-width"},
      {"height", self, "default-height"},
      {"maximized", self, "maximized"},
      {"side-bar", self->side_bar, "visible"},
      {"side-bar-width", self->side_split, "position"},
      {"inspector", self->inspector, "visible"},
      /* These two are measured from the start, so they go with the window's size. */
      {"inspector-start", self->inspector_split, "position"},
      {"results-start", self->results_split, "position"},
  };

  memcpy(memories, all, sizeof all);
}

static gboolean
is_flag(const Memory *memory)
{
  return G_IS_PARAM_SPEC_BOOLEAN(
      g_object_class_find_property(G_OBJECT_GET_CLASS(memory->object), memory->property));
}

void
qs_window_recall(QsWindow *self)
{
  g_autoptr(GSettings) settings = qs_settings_new();
  Memory memories[N_MEMORIES];

  if (!settings)
    return;
  list_memories(self, memories);
  for (const Memory *memory = memories; memory < memories + N_MEMORIES; memory++) {
    int value = is_flag(memory) ? g_settings_get_boolean(settings, memory->key)
                                : g_settings_get_int(settings, memory->key);

    if (value >= 0)
      g_object_set(memory->object, memory->property, value, NULL);
  }
}

void
qs_window_memorize(QsWindow *self)
{
  g_autoptr(GSettings) settings = qs_settings_new();
  Memory memories[N_MEMORIES];

  if (!settings)
    return;
  list_memories(self, memories);
  g_settings_delay(settings);
  for (const Memory *memory = memories; memory < memories + N_MEMORIES; memory++) {
    gboolean is_set = TRUE;
    int value;

    if (GTK_IS_PANED(memory->object))
      g_object_get(memory->object, "position-set", &is_set, NULL);
    g_object_get(memory->object, memory->property, &value, NULL);
    if (is_flag(memory))
      g_settings_set_boolean(settings, memory->key, value);
    else if (is_set)
      g_settings_set_int(settings, memory->key, MIN(value, MAX_PIXELS));
  }
  g_settings_apply(settings);
}

static GtkWidget *
create_recent_button(const char *path, const char *name)
{
  g_autofree char *folder = g_path_get_dirname(path);
  g_autofree char *place = g_filename_display_name(folder);
  GtkWidget *lines = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  GtkWidget *button = gtk_button_new();

  gtk_box_append(GTK_BOX(lines), qs_line_new(name, "strong"));
  gtk_box_append(GTK_BOX(lines), qs_line_new(place, "dim caption"));
  gtk_button_set_child(GTK_BUTTON(button), lines);
  gtk_widget_add_css_class(button, "flat");
  gtk_actionable_set_action_target_value(GTK_ACTIONABLE(button), g_variant_new_bytestring(path));
  gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "win.open-recent");
  return button;
}

void
qs_window_show_recent(QsWindow *self)
{
  g_auto(GStrv) paths = qs_settings_list_recent();

  g_menu_remove_all(self->recent_section);
  qs_box_clear(self->recent_list);
  gtk_widget_set_visible(gtk_widget_get_parent(GTK_WIDGET(self->recent_list)), *paths != NULL);
  for (char **path = paths; *path; path++) {
    g_autofree char *name = g_filename_display_basename(*path);
    g_autoptr(GString) label = g_string_new(name);
    g_autoptr(GMenuItem) item = NULL;

    /* One underscore would be a mnemonic. */
    g_string_replace(label, "_", "__", 0);
    item = g_menu_item_new(label->str, NULL);
    g_menu_item_set_action_and_target_value(item, "win.open-recent",
                                            g_variant_new_bytestring(*path));
    g_menu_append_item(self->recent_section, item);
    gtk_box_append(self->recent_list, create_recent_button(*path, name));
  }
}
