/* The commands that open files or save the config, and the question that protects unsaved edits. */
#include "app/ui/window/window-private.h"

#include <glib/gi18n.h>

#include "app/ui/example.h"
#include "app/ui/model/files/reference-file.h"

static void
save_to(QsWindow *self, const char *path)
{
  qs_config_store_save(self->session->store, path);
}

static const QsFilePrompt config_to_save = {N_("Save the Config"), &qs_config_files,
                                            ".precision.yaml", save_to};

static void
save_in_place(QsWindow *self)
{
  save_to(self, self->state->config_path);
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
  (wants_to_save ? save : go_on)((QsWindow *)window);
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
    qs_model_file_open(self->session->model_file, request);
    return;
  }
  if (request->config)
    qs_config_store_open(self->session->store, request->config, NULL);
  if (request->data)
    qs_sample_files_open(self->session->samples, request->data);
  if (request->labels)
    qs_sample_files_open_labels(self->session->samples, request->labels);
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

static void
open_samples(QsWindow *self, const char *path)
{
  qs_sample_files_open(self->session->samples, path);
}

static void
open_to_calibrate(QsWindow *self, const char *path)
{
  qs_sample_files_open_to_calibrate(self->session->samples, path);
}

static void
forget_calibration_data(QsWindow *self, GVariant *parameter)
{
  open_to_calibrate(self, NULL);
}

static gboolean
has_calibration_data(const QsState *state)
{
  return state->calibration_samples != NULL;
}

static void
open_labels(QsWindow *self, const char *path)
{
  qs_sample_files_open_labels(self->session->samples, path);
}

static void
open_reference(QsWindow *self, const char *path)
{
  qs_reference_open(&self->session->context, path);
}

static void
import_profile(QsWindow *self, const char *path)
{
  qs_results_import_profile(self->session->results, path);
}

static void
compare_with(QsWindow *self, const char *path)
{
  qs_side_view_show_model(self->session->side, path);
}

static void
reload(QsWindow *self, GVariant *parameter)
{
  qs_model_file_reload(self->session->model_file);
}

void
qs_window_add_file_actions(QsWindow *self)
{
  static const QsWindowCommand commands[] = {
      {"open", .prompt = {N_("Open a Model"), &qs_model_files, .to_window = open_model}},
      {"open-recent", 0, open_recent, "ay"},
      {"open-example", 0, open_example},
      {"reload", QS_NEEDS_MODEL, reload},
      {"open-config", QS_NEEDS_MODEL,
       .prompt = {N_("Open a Config"), &qs_config_files, .to_window = open_config}},
      {"open-data", QS_NEEDS_MODEL,
       .prompt = {N_("Choose Samples"), &qs_sample_files, .to_window = open_samples}},
      {"open-data-folder", QS_NEEDS_MODEL,
       .prompt = {N_("Choose a Folder of Samples"), .to_window = open_samples}},
      {"open-labels", QS_NEEDS_SAMPLES,
       .prompt = {N_("Choose Labels"), &qs_label_files, .to_window = open_labels}},
      {"open-labels-folder", QS_NEEDS_SAMPLES,
       .prompt = {N_("Choose a Folder of Labels"), .to_window = open_labels}},
      {"open-calibration-data", QS_NEEDS_MODEL,
       .prompt = {N_("Choose Samples to Calibrate On"), &qs_sample_files,
                  .to_window = open_to_calibrate}},
      {"open-calibration-folder", QS_NEEDS_MODEL,
       .prompt = {N_("Choose a Folder to Calibrate On"), .to_window = open_to_calibrate}},
      {"forget-calibration-data", QS_NEEDS_MODEL, forget_calibration_data,
       .is_possible = has_calibration_data},
      {"open-reference", QS_NEEDS_MODEL,
       .prompt = {N_("Choose the Float Model"), &qs_model_files, .to_window = open_reference}},
      {"import-profile", QS_NEEDS_MODEL,
       .prompt = {N_("Choose ONNX Runtime’s Profile"), &qs_json_files,
                  .to_window = import_profile}},
      {"compare-model", QS_NEEDS_MODEL,
       .prompt = {N_("Compare With"), &qs_model_files, .to_window = compare_with}},
      {"save-config", QS_NEEDS_NO_SAVING, save_config},
      {"save-config-as", QS_NEEDS_NO_SAVING, save_config_as},
      {NULL},
  };

  qs_window_add_commands(self, commands);
  g_signal_connect_object(self->session, "saved", G_CALLBACK(on_saved), self, G_CONNECT_SWAPPED);
}
