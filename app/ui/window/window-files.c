/* The commands that open files or save the config, and the question that protects unsaved edits. */
#include "app/ui/window/window-private.h"

#include <glib/gi18n.h>

#include "app/ui/example.h"

static const QsFilePrompt config_to_save = {N_("Save the Config"), &qs_config_files,
                                            ".precision.yaml",
                                            .to_session = qs_session_save_config};

static void
save_in_place(QsWindow *self)
{
  qs_session_save_config(self->session, self->state->config_path);
}

static void
save(QsWindow *self)
{
  if (!self->state->config_path)
    qs_window_prompt(self, &config_to_save);
  else if (!self->state->file_is_ahead)
    save_in_place(self);
  else
    qs_ask_to_apply(GTK_WINDOW(self), _("Replace the Other Edits?"),
                    _("The config was changed in another program. Saving replaces those changes."),
                    NULL, _("_Replace"),
                    g_cclosure_new_object_swap(G_CALLBACK(save_in_place), G_OBJECT(self)));
}

static void
save_config(QsWindow *self, GVariant *parameter)
{
  self->after_saving = NULL;
  save(self);
}

static void
save_config_as(QsWindow *self, GVariant *parameter)
{
  self->after_saving = NULL;
  qs_window_prompt(self, &config_to_save);
}

static void
go_on(QsWindow *self)
{
  QsWindowFunc next = self->after_saving;

  self->after_saving = NULL;
  next(self);
}

static void
on_answered(GtkWindow *window, gboolean wants_to_save)
{
  (wants_to_save ? save : go_on)(QS_WINDOW(window));
}

void
qs_window_guard_edits(QsWindow *self, QsWindowFunc next)
{
  self->after_saving = next;
  if (self->state->is_saving)
    return;
  if (self->state->is_edited)
    qs_ask_to_save(GTK_WINDOW(self), on_answered);
  else
    go_on(self);
}

/* There may be newer edits than those that were saved. */
static void
on_saved(QsWindow *self)
{
  if (self->after_saving)
    qs_window_guard_edits(self, self->after_saving);
}

static void
open_pending(QsWindow *self)
{
  const QsOpenRequest *request = &self->pending;

  if (request->model) {
    qs_session_open(self->session, request);
    return;
  }
  if (request->config)
    qs_session_open_config(self->session, request->config);
  if (request->data)
    qs_session_open_samples(self->session, request->data);
  if (request->labels)
    qs_session_open_labels(self->session, request->labels);
}

void
qs_window_open(QsWindow *self, const QsOpenRequest *request)
{
  qs_open_request_set(&self->pending, request);
  if (request->model || request->config)
    qs_window_guard_edits(self, open_pending);
  else
    open_pending(self);
}

static void
open_model(QsWindow *self, const char *path)
{
  qs_window_open(self, &(QsOpenRequest){.model = (char *)path});
}

static void
open_config(QsWindow *self, const char *path)
{
  qs_window_open(self, &(QsOpenRequest){.config = (char *)path});
}

static void
open_recent(QsWindow *self, GVariant *path)
{
  open_model(self, g_variant_get_bytestring(path));
}

static void
open_example(QsWindow *self, GVariant *parameter)
{
  QsOpenRequest request = {0};

  qs_example_complete(&request);
  qs_window_open(self, &request);
  qs_open_request_clear(&request);
}

static const QsFilePrompt model = {N_("Open a Model"), &qs_model_files, .to_window = open_model};
static const QsFilePrompt config = {N_("Open a Config"), &qs_config_files,
                                    .to_window = open_config};
static const QsFilePrompt samples = {N_("Choose Samples"), &qs_sample_files,
                                     .to_session = qs_session_open_samples};
static const QsFilePrompt folder = {N_("Choose a Folder of Samples"),
                                    .to_session = qs_session_open_samples};
static const QsFilePrompt labels = {N_("Choose Labels"), &qs_label_files,
                                    .to_session = qs_session_open_labels};
static const QsFilePrompt reference = {N_("Choose the Float Model"), &qs_model_files,
                                       .to_session = qs_session_open_reference};
static const QsFilePrompt profile = {N_("Choose ONNX Runtime’s Profile"), &qs_json_files,
                                     .to_session = qs_session_import_profile};
static const QsFilePrompt other = {N_("Compare With"), &qs_model_files,
                                   .to_session = qs_session_show_model};

void
qs_window_add_file_actions(QsWindow *self)
{
  static const QsWindowCommand commands[] = {
      {"open", .prompt = &model},
      {"open-recent", 0, open_recent, "ay"},
      {"open-example", 0, open_example},
      {"reload", QS_NEEDS_MODEL, .call = qs_session_reload},
      {"open-config", QS_NEEDS_MODEL, .prompt = &config},
      {"open-data", QS_NEEDS_MODEL, .prompt = &samples},
      {"open-data-folder", QS_NEEDS_MODEL, .prompt = &folder},
      {"open-labels", QS_NEEDS_SAMPLES, .prompt = &labels},
      {"open-reference", QS_NEEDS_MODEL, .prompt = &reference},
      {"import-profile", QS_NEEDS_MODEL, .prompt = &profile},
      {"compare-model", QS_NEEDS_MODEL, .prompt = &other},
      {"save-config", QS_NEEDS_NO_SAVING, save_config},
      {"save-config-as", QS_NEEDS_NO_SAVING, save_config_as},
      {NULL},
  };

  qs_window_add_commands(self, commands);
  g_signal_connect_object(self->session, "saved", G_CALLBACK(on_saved), self, G_CONNECT_SWAPPED);
}
