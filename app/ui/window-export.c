/* The commands that write something other than the config. */
#include "app/ui/window-private.h"

#include <glib/gi18n.h>

#include "core/passes/target.h"

static const QsFileKind pictures = {N_("SVG, PNG and PDF"), {"svg", "png", "pdf"}};
static const QsFileKind tables = {N_("CSV Tables"), {"csv"}};
static const QsFileKind arrays = {N_("NumPy Arrays"), {"npy"}};

/* Not every desktop's chooser keeps the user out of the window meanwhile. */
static gboolean
is_free(GtkWindow *window)
{
  gboolean is_busy = QS_WINDOW(window)->state->activity != QS_ACTIVITY_NONE;

  if (is_busy)
    qs_show_error(window, _("Cannot Export Now"), _("Wait for the running job, or cancel it."));
  return !is_busy;
}

static void
on_export_chosen(GtkWindow *window, const char *path)
{
  if (is_free(window))
    qs_session_export(QS_WINDOW(window)->session, path, QS_WINDOW(window)->export_form);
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
  g_autofree char *name = qs_window_suggest_name(self, forms[form].ending);

  self->export_form = form;
  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _(forms[form].title), &qs_model_files, name,
                   on_export_chosen);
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

static void
on_picture_chosen(GtkWindow *window, const char *path)
{
  QsWindow *self = QS_WINDOW(window);

  if (is_free(window))
    qs_session_export_picture(self->session, path, qs_graph_pane_build_look(self->graph_pane));
}

static void
export_picture(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autofree char *name = qs_window_suggest_name(self, ".svg");

  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Export a Picture: .svg, .png or .pdf"),
                   &pictures, name, on_picture_chosen);
}

static void
on_csv_chosen(GtkWindow *window, const char *path)
{
  if (is_free(window) && QS_WINDOW(window)->state->profile)
    qs_session_export_profile(QS_WINDOW(window)->session, path, FALSE);
}

static void
export_csv(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autofree char *name = qs_window_suggest_name(self, ".profile.csv");

  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Export the Profile"), &tables, name,
                   on_csv_chosen);
}

static void
on_trace_chosen(GtkWindow *window, const char *path)
{
  if (is_free(window) && QS_WINDOW(window)->state->profile)
    qs_session_export_profile(QS_WINDOW(window)->session, path, TRUE);
}

static void
export_trace(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autofree char *name = qs_window_suggest_name(self, ".trace.json");

  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Export the Profile"), &qs_json_files,
                   name, on_trace_chosen);
}

static void
on_tensor_chosen(GtkWindow *window, const char *path)
{
  if (is_free(window) && QS_WINDOW(window)->state->tensor)
    qs_session_save_tensor(QS_WINDOW(window)->session, path);
}

static void
save_tensor(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autofree char *name = qs_window_suggest_name(self, ".tensor.npy");

  qs_window_choose(self, GTK_FILE_CHOOSER_ACTION_SAVE, _("Save the Tensor"), &arrays, name,
                   on_tensor_chosen);
}

void
qs_window_add_export_actions(QsWindow *self)
{
  static const GActionEntry entries[] = {
      {"export", export_model},          {"export-as", export_as, "s"},
      {"export-stripped", export_model}, {"export-picture", export_picture},
      {"export-csv", export_csv},        {"export-trace", export_trace},
      {"save-tensor", save_tensor},
  };

  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
}
