/* The window's commands, but for those that ask for a file. */
#include "app/ui/window-private.h"

#include <glib/gi18n.h>

#include "app/ui/repair-buttons.h"
#include "app/ui/tune-dialog.h"

static QsSession *
session_of(gpointer window)
{
  return QS_WINDOW(window)->session;
}

static QsConfig *
copy_config(gpointer window)
{
  return qs_config_copy(QS_WINDOW(window)->state->config);
}

static QsPrecision
parse_precision(GVariant *name)
{
  QsPrecision precision = QS_PRECISION_KEEP;

  qs_precision_parse(g_variant_get_string(name, NULL), &precision);
  return precision;
}

static void
choose_precision(GSimpleAction *action, GVariant *name, gpointer window)
{
  qs_session_choose(session_of(window), QS_WINDOW(window)->state->selection, parse_precision(name));
}

static void
choose_default(GSimpleAction *action, GVariant *name, gpointer window)
{
  QsConfig *config = copy_config(window);

  config->default_precision = parse_precision(name);
  qs_session_edit(session_of(window), config);
}

/* Returns: (transfer full): the config with or without @repairs */
static QsConfig *
change_repairs(gpointer window, GVariant *repairs, gboolean adds)
{
  QsConfig *config = copy_config(window);

  for (gsize i = 0; i < g_variant_n_children(repairs); i++) {
    g_autofree char *kind = NULL;
    g_autofree char *tensor = NULL;

    g_variant_get_child(repairs, i, QS_REPAIR_FORMAT, &kind, &tensor);
    if (adds)
      qs_config_add_repair(config, kind, tensor);
    else
      qs_config_remove_repair(config, kind, tensor);
  }
  return config;
}

static void
repair(GSimpleAction *action, GVariant *repairs, gpointer window)
{
  qs_session_edit(session_of(window), change_repairs(window, repairs, TRUE));
}

static void
remove_repairs(GSimpleAction *action, GVariant *repairs, gpointer window)
{
  qs_session_edit(session_of(window), change_repairs(window, repairs, FALSE));
}

static void
preview_repairs(GSimpleAction *action, GVariant *repairs, gpointer window)
{
  g_autoptr(QsConfig) candidate = change_repairs(window, repairs, TRUE);
  qs_session_preview(session_of(window), candidate);
}

static void
repair_all(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_preview(session_of(window), NULL);
}

static void
undo(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_step_history(session_of(window), -1);
}

static void
redo(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_step_history(session_of(window), 1);
}

static void
toggle_all_cores(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  gboolean uses_one = QS_WINDOW(window)->state->options.n_threads == 1;
  qs_session_set_threads(session_of(window), uses_one ? g_get_num_processors() : 1);
}

static void
toggle_emulation(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_set_emulation(session_of(window),
                           !QS_WINDOW(window)->state->options.emulate_saturation);
}

static void
limit_samples(GSimpleAction *action, GVariant *count, gpointer window)
{
  qs_session_set_max_samples(session_of(window), g_variant_get_int32(count));
}

static void
forget_data(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_open_samples(session_of(window), NULL);
}

static void
forget_reference(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_open_reference(session_of(window), NULL);
}

static void
calibrate(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_calibrate(session_of(window));
}

static void
profile(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_profile(session_of(window));
}

static void
choose_samples(GtkWidget *window)
{
  gtk_widget_activate_action(window, "win.open-data", NULL);
}

/* Offers to choose some if there are none. */
static gboolean
has_samples(QsWindow *self)
{
  if (!self->state->options.samples)
    qs_ask_to_apply(
        GTK_WINDOW(self), _("Choose Samples First"),
        _("Accuracy can only be judged on real inputs. For a folder of images, use the Data menu."),
        NULL, _("Choose _Samples…"),
        g_cclosure_new_object_swap(G_CALLBACK(choose_samples), G_OBJECT(self)));
  return self->state->options.samples != NULL;
}

static void
tune(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  if (has_samples(window))
    qs_show_tune_dialog(window, session_of(window));
}

static void
measure_sensitivity(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  if (has_samples(window))
    qs_session_measure_sensitivity(session_of(window));
}

static void
answer_alert(GSimpleAction *action, GVariant *accepts, gpointer window)
{
  qs_session_answer_alert(session_of(window), g_variant_get_boolean(accepts));
}

static void
reload(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_reload(session_of(window));
}

static void
open_window(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  gtk_window_present(GTK_WINDOW(qs_window_new(gtk_window_get_application(window))));
}

static void
show_sample_options(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  QsWindow *self = window;

  gtk_widget_set_visible(self->side_bar, TRUE);
  gtk_stack_set_visible_child(self->side_pages, GTK_WIDGET(self->config_pane));
  qs_config_pane_show_sample_options(self->config_pane);
}

static void
label_by_folder(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_open_labels(session_of(window),
                         qs_samples_path(QS_WINDOW(window)->state->options.samples));
}

static void
forget_labels(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_open_labels(session_of(window), NULL);
}

static void
cancel(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_cancel(session_of(window));
}

static void
show_about(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_show_about(window);
}

/* Their states follow the session's, in qs_window_update_actions(). */
void
qs_window_add_actions(QsWindow *self)
{
  static const GActionEntry entries[] = {
      {"precision", choose_precision, "s", "''"},
      {"default-precision", choose_default, "s", "''"},
      {"repair", repair, QS_REPAIRS_TYPE},
      {"remove-repairs", remove_repairs, QS_REPAIRS_TYPE},
      {"preview-repairs", preview_repairs, QS_REPAIRS_TYPE},
      {"repair-all", repair_all},
      {"undo", undo},
      {"redo", redo},
      {"answer", answer_alert, "b"},
      {"reload", reload},
      {"new-window", open_window},
      {"sample-options", show_sample_options},
      {"label-by-folder", label_by_folder},
      {"forget-labels", forget_labels},
      {"tune", tune},
      {"sensitivity", measure_sensitivity},
      {"all-cores", toggle_all_cores, NULL, "false"},
      {"emulate-saturation", toggle_emulation, NULL, "false"},
      {"max-samples", limit_samples, "i", "0"},
      {"forget-data", forget_data},
      {"forget-reference", forget_reference},
      {"calibrate", calibrate},
      {"profile", profile},
      {"cancel", cancel},
      {"about", show_about},
  };

  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
}

static GSimpleAction *
find_action(QsWindow *self, const char *name)
{
  return G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self), name));
}

void
qs_window_enable(QsWindow *self, const char *action, gboolean enabled)
{
  g_simple_action_set_enabled(find_action(self, action), enabled);
}

void
qs_window_set_state(QsWindow *self, const char *action, GVariant *state)
{
  g_simple_action_set_state(find_action(self, action), state);
}

/* Returns: (nullable): the name that all of the selection has; empty when they differ, and NULL
 * when none of it takes a precision */
static const char *
find_common_precision(const QsState *state)
{
  g_autoptr(GArray) nodes = qs_list_handles(state->selection);
  const char *common = NULL;

  for (guint i = 0; i < nodes->len && (!common || *common); i++) {
    const QsNode *node = qs_graph_node(state->model->graph, g_array_index(nodes, QsHandle, i));
    const char *name = qs_precision_name(qs_config_resolve(state->config, node, NULL));

    if (g_strcmp0(common, name) != 0 && qs_node_accepts_choice(node))
      common = common ? "" : name;
  }
  return common;
}

static void
update_config_actions(QsWindow *self)
{
  const QsConfig *config = self->state->config;
  const char *precision = find_common_precision(self->state);

  qs_window_enable(self, "precision", precision != NULL);
  qs_window_set_state(self, "precision", g_variant_new_string(precision ? precision : ""));
  qs_window_set_state(self, "default-precision",
                      g_variant_new_string(qs_precision_name(config->default_precision)));
}

void
qs_window_update_actions(QsWindow *self, guint changes)
{
  static const char *const needing_model[] = {
      "default-precision", "target",         "target-version", "select-all",     "fold",
      "open-config",       "save-config",    "save-config-as", "save-for-glow",  "open-data",
      "open-data-folder",  "open-reference", "max-samples",    "remove-repairs", "fold-shapes",
      "compare-target",    "compare-model",  "reload",         "sample-options", "import-profile",
  };
  const QsState *state = self->state;
  gboolean has_model = state->model && !state->is_opening;
  gboolean is_idle = has_model && state->activity == QS_ACTIVITY_NONE;
  gboolean is_ready = is_idle && !state->is_settling;
  gboolean is_uncalibrated = state->inspection && state->inspection->needs_calibration;

  for (gsize i = 0; i < G_N_ELEMENTS(needing_model); i++)
    qs_window_enable(self, needing_model[i], has_model);
  qs_window_enable(self, "undo", has_model && state->can_undo);
  qs_window_enable(self, "redo", has_model && state->can_redo);
  qs_window_update_view_actions(self, has_model);
  qs_window_enable(self, "open-labels", has_model && state->options.samples);
  qs_window_enable(self, "label-by-folder", has_model && state->options.samples);
  qs_window_enable(self, "forget-labels", has_model && state->labelled);
  qs_window_enable(self, "tune", is_ready);
  qs_window_enable(self, "sensitivity", is_ready);
  qs_window_enable(self, "export-picture", is_ready);
  qs_window_enable(self, "export-csv", is_ready && state->profile);
  qs_window_enable(self, "export-trace", is_ready && state->profile);
  qs_window_enable(self, "save-tensor", is_ready && state->tensor);
  qs_window_enable(self, "forget-data", has_model && state->options.samples);
  qs_window_enable(self, "forget-reference", has_model && state->options.reference);
  qs_window_enable(self, "calibrate",
                   is_ready && state->options.samples &&
                       (is_uncalibrated || state->config->calibration));
  qs_window_enable(self, "profile", is_ready);
  qs_window_enable(self, "export", is_ready && !is_uncalibrated);
  qs_window_enable(self, "export-as", is_ready && !is_uncalibrated);
  qs_window_enable(self, "export-stripped",
                   is_ready && !is_uncalibrated && qs_window_can_export_target(self));
  qs_window_enable(self, "repair", has_model && !state->is_settling);
  qs_window_enable(self, "preview-repairs", is_ready && state->inspection);
  qs_window_enable(self, "repair-all", is_ready && state->inspection);
  qs_window_enable(self, "cancel", state->activity != QS_ACTIVITY_NONE);
  qs_window_enable(self, "all-cores", g_get_num_processors() > 1);

  qs_window_set_state(self, "all-cores", g_variant_new_boolean(state->options.n_threads > 1));
  qs_window_set_state(self, "emulate-saturation",
                      g_variant_new_boolean(state->options.emulate_saturation));
  qs_window_set_state(self, "max-samples", g_variant_new_int32((gint32)state->options.max_samples));
  if (!state->model)
    qs_window_enable(self, "precision", FALSE);
  else if (changes & (QS_CHANGE_CONFIG | QS_CHANGE_SELECTION))
    update_config_actions(self);
}
