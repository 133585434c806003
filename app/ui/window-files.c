/* The commands that ask for a file, and the question that protects unsaved edits. */
#include "app/ui/window-private.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>

#include "app/ui/example.h"

const QsFileKind qs_model_files = {N_("ONNX Models"), {"onnx"}};
const QsFileKind qs_config_files = {N_("Precision Configs"), {"yaml", "yml"}};
const QsFileKind qs_json_files = {"JSON", {"json"}};
static const QsFileKind samples = {N_("Arrays and Images"),
                                   {"npz", "npy", "png", "jpg", "jpeg", "bmp", "webp"}};
static const QsFileKind labels = {N_("Arrays and Text"), {"npy", "npz", "txt", "csv"}};

void
qs_window_choose(QsWindow *self, GtkFileChooserAction action, const char *title,
                 const QsFileKind *kind, const char *name, QsPathFunc chosen)
{
  const QsState *state = self->state;
  const char *near = state->model ? state->model->path : NULL;
  g_autofree char *example = qs_example_path(QS_EXAMPLE_MODEL);
  g_autofree char *folder = NULL;

  if (kind == &qs_config_files && state->config_path)
    near = state->config_path;
  folder = near ? g_path_get_dirname(near) : NULL;
  /* Nothing of the user's belongs beside the example. */
  if (action == GTK_FILE_CHOOSER_ACTION_SAVE && near &&
      (g_str_equal(near, example) || g_access(folder, W_OK) != 0)) {
    g_free(folder);
    folder = g_strdup(g_get_home_dir());
  }
  qs_choose_file(GTK_WINDOW(self),
                 &(QsFileRequest){action, title, kind ? _(kind->name) : NULL,
                                  kind ? kind->suffixes : NULL, folder, name},
                 chosen);
}

char *
qs_window_suggest_name(QsWindow *self, const char *ending)
{
  g_autofree char *name = g_filename_display_basename(self->state->model->path);

  if (g_str_has_suffix(name, ".onnx"))
    *strrchr(name, '.') = '\0';
  return g_strconcat(name, ending, NULL);
}

static void
save_to(GtkWindow *window, const char *path)
{
  QsWindow *self = QS_WINDOW(window);

  if (qs_session_save_config(self->session, path) && self->after_saving)
    self->after_saving(self);
}

static void
save_as(QsWindow *self)
{
  const char *path = self->state->config_path;
  g_autofree char *name =
      path ? g_filename_display_basename(path) : qs_window_suggest_name(self, ".precision.yaml");

  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Save the Config"), &qs_config_files, name,
                   save_to);
}

static void
save_in_place(QsWindow *self)
{
  save_to(GTK_WINDOW(self), self->state->config_path);
}

static void
save(QsWindow *self)
{
  if (!self->state->config_path)
    save_as(self);
  else if (!self->state->file_is_ahead)
    save_in_place(self);
  else
    qs_ask_to_apply(GTK_WINDOW(self), _("Replace the Other Edits?"),
                    _("The config was changed in another program. Saving replaces those changes."),
                    NULL, _("_Replace"),
                    g_cclosure_new_object_swap(G_CALLBACK(save_in_place), G_OBJECT(self)));
}

static void
on_answered(GtkWindow *window, gboolean wants_to_save)
{
  QsWindow *self = QS_WINDOW(window);

  if (wants_to_save)
    save(self);
  else
    self->after_saving(self);
}

void
qs_window_guard_edits(QsWindow *self, QsWindowFunc next)
{
  self->after_saving = next;
  if (self->state->is_edited)
    qs_ask_to_save(GTK_WINDOW(self), on_answered);
  else
    next(self);
}

static void
guard_with_path(QsWindow *self, const char *path, QsWindowFunc next)
{
  g_free(self->pending_path);
  self->pending_path = g_strdup(path);
  qs_window_guard_edits(self, next);
}

static void
open_pending_model(QsWindow *self)
{
  qs_session_open(self->session, &(QsOpenRequest){.model = self->pending_path});
}

static void
open_pending_config(QsWindow *self)
{
  qs_session_open_config(self->session, self->pending_path);
}

static void
open_example_now(QsWindow *self)
{
  g_autofree char *model = qs_example_path(QS_EXAMPLE_MODEL);
  g_autofree char *data = qs_example_path(QS_EXAMPLE_DATA);
  g_autofree char *classes = qs_example_path(QS_EXAMPLE_LABELS);
  g_autofree char *reference = qs_example_path(QS_EXAMPLE_REFERENCE);

  qs_session_open(self->session, &(QsOpenRequest){model, NULL, data, reference, classes});
}

static void
on_model_chosen(GtkWindow *window, const char *path)
{
  guard_with_path(QS_WINDOW(window), path, open_pending_model);
}

static void
on_config_chosen(GtkWindow *window, const char *path)
{
  guard_with_path(QS_WINDOW(window), path, open_pending_config);
}

static void
on_data_chosen(GtkWindow *window, const char *path)
{
  qs_session_open_samples(QS_WINDOW(window)->session, path);
}

static void
on_reference_chosen(GtkWindow *window, const char *path)
{
  qs_session_open_reference(QS_WINDOW(window)->session, path);
}

static void
open_model(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Open a Model"), &qs_model_files, NULL,
                   on_model_chosen);
}

static void
open_example(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_guard_edits(self, open_example_now);
}

static void
open_config(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Open a Config"), &qs_config_files, NULL,
                   on_config_chosen);
}

static void
open_data(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Choose Samples"), &samples, NULL,
                   on_data_chosen);
}

static void
open_data_folder(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, _("Choose a Folder of Samples"),
                   NULL, NULL, on_data_chosen);
}

static void
open_reference(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Choose the Float Model"), &qs_model_files,
                   NULL, on_reference_chosen);
}

static void
open_recent(GSimpleAction *action, GVariant *path, gpointer self)
{
  on_model_chosen(self, g_variant_get_bytestring(path));
}

static void
on_labels_chosen(GtkWindow *window, const char *path)
{
  qs_session_open_labels(QS_WINDOW(window)->session, path);
}

static void
open_labels(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Choose Labels"), &labels, NULL,
                   on_labels_chosen);
}

static void
on_profile_chosen(GtkWindow *window, const char *path)
{
  qs_session_import_profile(QS_WINDOW(window)->session, path);
}

static void
import_profile(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Choose ONNX Runtime’s Profile"),
                   &qs_json_files, NULL, on_profile_chosen);
}

static void
on_other_chosen(GtkWindow *window, const char *path)
{
  qs_session_show_model(QS_WINDOW(window)->session, path);
}

static void
compare_model(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Compare With"), &qs_model_files, NULL,
                   on_other_chosen);
}

static void
save_config(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  QS_WINDOW(self)->after_saving = NULL;
  save(self);
}

static void
save_config_as(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  QS_WINDOW(self)->after_saving = NULL;
  save_as(self);
}

static void
on_glow_chosen(GtkWindow *window, const char *path)
{
  qs_session_save_for_glow(QS_WINDOW(window)->session, path);
}

static void
save_for_glow(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autofree char *name = qs_window_suggest_name(self, ".glow.yaml");

  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Save a Copy for Glow"), &qs_config_files,
                   name, on_glow_chosen);
}

static gboolean
is_of_kind(const char *path, const QsFileKind *kind)
{
  const char *dot = strrchr(path, '.');
  return dot && g_strv_contains(kind->suffixes, dot + 1);
}

static gboolean
on_drop(GtkWindow *window, const GValue *value)
{
  const char *path = g_file_peek_path(g_value_get_object(value));
  gboolean has_model = QS_WINDOW(window)->state->model != NULL;

  if (!path)
    return FALSE;
  if (has_model && is_of_kind(path, &qs_config_files))
    on_config_chosen(window, path);
  else if (has_model && is_of_kind(path, &qs_json_files))
    on_profile_chosen(window, path);
  else if (has_model && (is_of_kind(path, &samples) || g_file_test(path, G_FILE_TEST_IS_DIR)))
    on_data_chosen(window, path);
  else if (QS_WINDOW(window)->state->options.samples && is_of_kind(path, &labels))
    on_labels_chosen(window, path);
  else
    on_model_chosen(window, path);
  return TRUE;
}

void
qs_window_add_file_actions(QsWindow *self)
{
  static const GActionEntry entries[] = {
      {"open", open_model},
      {"open-example", open_example},
      {"open-config", open_config},
      {"open-data", open_data},
      {"open-data-folder", open_data_folder},
      {"open-reference", open_reference},
      {"save-config", save_config},
      {"save-for-glow", save_for_glow},
      {"save-config-as", save_config_as},
      {"open-recent", open_recent, "ay"},
      {"import-profile", import_profile},
      {"open-labels", open_labels},
      {"compare-model", compare_model},
  };
  GtkDropTarget *drop = gtk_drop_target_new(G_TYPE_FILE, GDK_ACTION_COPY);

  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drop));
}
