/* Asking for a file. */
#include "app/ui/window/window-private.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>

#include "app/ui/example.h"
#include "core/samples/audio/sound-file.h"
#include "core/samples/images/image-file.h"

const QsFileKind qs_model_files = {N_("ONNX Models"), {"onnx"}};
const QsFileKind qs_config_files = {N_("Precision Configs"), {"yaml", "yml"}};
const QsFileKind qs_sample_files = {
    N_("Arrays, Images, Texts and Sounds"),
    {"npz", "npy", "txt", "jsonl", "ndjson", QS_IMAGE_SUFFIXES, QS_SOUND_SUFFIXES}};
const QsFileKind qs_label_files = {N_("Arrays, Text and JSON"),
                                   {"npy", "npz", "txt", "csv", "json"}};
const QsFileKind qs_json_files = {"JSON", {"json"}};

/* Not every desktop's chooser keeps the user out of the window meanwhile. */
static void
on_chosen(GtkWindow *window, const char *path, gconstpointer data)
{
  QsWindow *self = (QsWindow *)window;
  const QsFilePrompt *prompt = data;

  if (prompt->starts_job && self->state->activity != QS_ACTIVITY_NONE)
    qs_show_error(window, _("Cannot Export Now"), _("Wait for the running job, or cancel it."));
  else if (prompt->to_window)
    prompt->to_window(self, path);
  else
    prompt->to_session(self->session, path);
}

/* Returns: (nullable) (transfer full) */
static char *
suggest_folder(const QsState *state, const QsFilePrompt *prompt)
{
  const char *near = state->model ? state->model->path : NULL;
  g_autofree char *example = qs_example_path(QS_EXAMPLE_MODEL);
  g_autofree char *folder = NULL;

  if (prompt->kind == &qs_config_files && state->config_path)
    near = state->config_path;
  if (!near)
    return NULL;
  folder = g_path_get_dirname(near);
  /* Nothing of the user's belongs beside the example. */
  if (prompt->ending && (g_str_equal(near, example) || g_access(folder, W_OK) != 0))
    return g_strdup(g_get_home_dir());
  return g_steal_pointer(&folder);
}

static char *
suggest_name(const QsState *state, const QsFilePrompt *prompt)
{
  g_autofree char *name = g_filename_display_basename(state->model->path);

  if (prompt->kind == &qs_config_files && !prompt->starts_job && state->config_path)
    return g_filename_display_basename(state->config_path);
  if (g_str_has_suffix(name, ".onnx"))
    *strrchr(name, '.') = '\0';
  return g_strconcat(name, prompt->ending, NULL);
}

void
qs_window_prompt(QsWindow *self, const QsFilePrompt *prompt)
{
  g_autofree char *folder = suggest_folder(self->state, prompt);
  g_autofree char *name = prompt->ending ? suggest_name(self->state, prompt) : NULL;
  const QsFileKind *kind = prompt->kind;
  GtkFileChooserAction action = prompt->ending ? GTK_FILE_CHOOSER_ACTION_SAVE
                                : kind         ? GTK_FILE_CHOOSER_ACTION_OPEN
                                               : GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER;

  qs_choose_file(GTK_WINDOW(self),
                 &(QsFileRequest){action, _(prompt->title), kind ? _(kind->name) : NULL,
                                  kind ? kind->suffixes : NULL, folder, name},
                 on_chosen, prompt);
}
