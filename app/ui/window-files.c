/* The commands that ask for a file, and the question that protects unsaved edits. */
#include "app/ui/window-private.h"

#include <glib/gi18n.h>

#include "app/ui/dialogs.h"
#include "app/ui/example.h"
#include "core/passes/target.h"

typedef struct {
  const char *name;
  const char *suffixes[3];
} FileKind;

static const FileKind models = {N_("ONNX Models"), {"onnx"}};
static const FileKind configs = {N_("Precision Configs"), {"yaml", "yml"}};
static const FileKind samples = {N_("NumPy Arrays"), {"npz", "npy"}};

/* Starts in the folder of the config or the model. @kind, @name: (nullable) */
static void
choose(QsWindow *self, GtkFileChooserAction action, const char *title, const FileKind *kind,
       const char *name, QsPathFunc chosen)
{
  const QsState *state = self->state;
  const char *near = state->model ? state->model->path : NULL;
  g_autofree char *folder = NULL;

  if (kind == &configs && state->config_path)
    near = state->config_path;
  folder = near ? g_path_get_dirname(near) : NULL;
  qs_choose_file(GTK_WINDOW(self),
                 &(QsFileRequest){action, title, kind ? _(kind->name) : NULL,
                                  kind ? kind->suffixes : NULL, folder, name},
                 chosen);
}

/* The model's name with @ending in place of ".onnx". */
static char *
suggest_name(QsWindow *self, const char *ending)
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
      path ? g_filename_display_basename(path) : suggest_name(self, ".precision.yaml");

  choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Save the Config"), &configs, name, save_to);
}

static void
save(QsWindow *self)
{
  if (self->state->config_path)
    save_to(GTK_WINDOW(self), self->state->config_path);
  else
    save_as(self);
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
  g_autofree char *reference = qs_example_path(QS_EXAMPLE_REFERENCE);

  qs_session_open(self->session, &(QsOpenRequest){model, NULL, data, reference});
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
on_export_chosen(GtkWindow *window, const char *path)
{
  /* Not every desktop's chooser keeps the user out of the window meanwhile. */
  if (QS_WINDOW(window)->state->activity != QS_ACTIVITY_NONE)
    qs_show_error(window, _("Cannot Export the Model"),
                  _("Wait for the running job, or cancel it."));
  else
    qs_session_export(QS_WINDOW(window)->session, path, QS_WINDOW(window)->export_form);
}

static void
open_model(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Open a Model"), &models, NULL, on_model_chosen);
}

static void
open_example(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  qs_window_guard_edits(self, open_example_now);
}

static void
open_config(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Open a Config"), &configs, NULL, on_config_chosen);
}

static void
open_data(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Choose Samples"), &samples, NULL, on_data_chosen);
}

static void
open_data_folder(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  choose(self, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, _("Choose a Folder of Samples"), NULL, NULL,
         on_data_chosen);
}

static void
open_reference(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  choose(self, GTK_FILE_CHOOSER_ACTION_OPEN, _("Choose the Float Model"), &models, NULL,
         on_reference_chosen);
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

gboolean
qs_window_can_export_target(QsWindow *self)
{
  QsTargetChoice choice;
  return qs_target_parse(self->state->config->target, &choice, NULL) && choice.target->keeps_qdq;
}

static void
choose_export(QsWindow *self, QsExportForm form)
{
  static const struct {
    const char *title;
    const char *ending;
  } forms[] = {
      [QS_EXPORT_KEEP] = {N_("Export the Tuned Model"), ".tuned.onnx"},
      [QS_EXPORT_QDQ] = {N_("Export with Q/DQ Only"), ".qdq.onnx"},
      [QS_EXPORT_OPERATORS] = {N_("Export in Operator Form"), ".operators.onnx"},
      [QS_EXPORT_TARGET] = {N_("Export the Stripped Model"), ".stripped.onnx"},
  };
  g_autofree char *name = suggest_name(self, forms[form].ending);

  self->export_form = form;
  choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _(forms[form].title), &models, name, on_export_chosen);
}

static void
export_model(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  choose_export(self, qs_window_can_export_target(self) ? QS_EXPORT_TARGET : QS_EXPORT_KEEP);
}

static void
export_as(GSimpleAction *action, GVariant *name, gpointer self)
{
  QsExportForm form;

  if (qs_export_form_parse(g_variant_get_string(name, NULL), &form, NULL))
    choose_export(self, form);
}

static gboolean
is_of_kind(const char *path, const FileKind *kind)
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
  if (has_model && is_of_kind(path, &configs))
    on_config_chosen(window, path);
  else if (has_model && is_of_kind(path, &samples))
    on_data_chosen(window, path);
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
      {"save-config-as", save_config_as},
      {"export", export_model},
      {"export-as", export_as, "s"},
      {"export-stripped", export_model},
  };
  GtkDropTarget *drop = gtk_drop_target_new(G_TYPE_FILE, GDK_ACTION_COPY);

  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drop));
}
