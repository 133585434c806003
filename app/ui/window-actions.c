/* The window's commands, but for those that ask for a file. */
#include "app/ui/window-private.h"

#include "app/ui/dialogs.h"
#include "app/ui/repair-buttons.h"
#include "core/passes/target.h"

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

static void
choose_target(GSimpleAction *action, GVariant *name, gpointer window)
{
  g_autoptr(GVariant) current = g_action_get_state(G_ACTION(action));
  QsConfig *config;

  if (g_variant_equal(current, name))
    return;
  config = copy_config(window);
  qs_config_set_target(config, g_variant_get_string(name, NULL));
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
select_all(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_select_all(session_of(window), FALSE);
}

static void
select_same_op(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_select_all(session_of(window), TRUE);
}

static void
toggle_folding(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_set_folded(session_of(window), !QS_WINDOW(window)->state->folded);
}

static void
toggle_profile_pane(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  QsWindow *self = window;

  self->hides_profile = !self->hides_profile;
  qs_window_update_profile_pane(self);
  qs_window_update_actions(self, 0);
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
      {"target", choose_target, "s", "''"},
      {"target-version", choose_target, "s", "''"},
      {"repair", repair, QS_REPAIRS_TYPE},
      {"remove-repairs", remove_repairs, QS_REPAIRS_TYPE},
      {"preview-repairs", preview_repairs, QS_REPAIRS_TYPE},
      {"repair-all", repair_all},
      {"undo", undo},
      {"redo", redo},
      {"select-all", select_all},
      {"select-same-op", select_same_op},
      {"fold", toggle_folding, NULL, "true"},
      {"show-profile", toggle_profile_pane, NULL, "false"},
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

static void
enable(QsWindow *self, const char *name, gboolean enabled)
{
  g_simple_action_set_enabled(find_action(self, name), enabled);
}

static void
set_state(QsWindow *self, const char *name, GVariant *state)
{
  g_simple_action_set_state(find_action(self, name), state);
}

/* Returns: (nullable): the name that all of the selection has; empty when they differ, and NULL
 * when none of it takes a precision */
static const char *
find_common_precision(const QsState *state)
{
  g_autoptr(GArray) nodes = qs_list_handles(state->selection);
  const char *common = NULL;

  for (guint i = 0; i < nodes->len; i++) {
    const QsNode *node = qs_graph_node(state->model->graph, g_array_index(nodes, QsHandle, i));
    const char *name = qs_precision_name(qs_config_resolve(state->config, node, NULL));

    if (qs_node_takes_precision(node))
      common = !common || g_str_equal(common, name) ? name : "";
  }
  return common;
}

static void
update_config_actions(QsWindow *self)
{
  const QsConfig *config = self->state->config;
  const char *precision = find_common_precision(self->state);
  QsTargetChoice choice;

  enable(self, "precision", precision != NULL);
  set_state(self, "precision", g_variant_new_string(precision ? precision : ""));
  set_state(self, "default-precision",
            g_variant_new_string(qs_precision_name(config->default_precision)));
  if (qs_target_parse(config->target, &choice, NULL)) {
    set_state(self, "target", g_variant_new_string(choice.target->name));
    set_state(self, "target-version",
              g_variant_new_take_string(qs_target_choice_to_string(&choice)));
  }
}

void
qs_window_update_actions(QsWindow *self, guint changes)
{
  static const char *const needing_model[] = {
      "default-precision", "target",      "target-version", "select-all", "fold",
      "open-config",       "save-config", "save-config-as", "open-data",  "open-data-folder",
      "open-reference",    "max-samples", "remove-repairs",
  };
  const QsState *state = self->state;
  gboolean has_model = state->model && !state->is_opening;
  gboolean is_idle = has_model && state->activity == QS_ACTIVITY_NONE;
  gboolean is_ready = is_idle && !state->is_settling;
  gboolean is_uncalibrated = state->inspection && state->inspection->needs_calibration;

  for (gsize i = 0; i < G_N_ELEMENTS(needing_model); i++)
    enable(self, needing_model[i], has_model);
  enable(self, "undo", has_model && state->can_undo);
  enable(self, "redo", has_model && state->can_redo);
  enable(self, "select-same-op", has_model && state->cursor != QS_NO_HANDLE);
  enable(self, "forget-data", has_model && state->options.samples);
  enable(self, "forget-reference", has_model && state->options.reference);
  enable(self, "calibrate",
         is_ready && state->options.samples && (is_uncalibrated || state->config->calibration));
  enable(self, "profile", is_ready);
  enable(self, "export", is_ready && !is_uncalibrated);
  enable(self, "export-as", is_ready && !is_uncalibrated);
  enable(self, "export-stripped",
         is_ready && !is_uncalibrated && qs_window_can_export_target(self));
  enable(self, "repair", has_model && !state->is_settling);
  enable(self, "preview-repairs", is_ready && state->inspection);
  enable(self, "repair-all", is_ready && state->inspection);
  enable(self, "cancel", state->activity != QS_ACTIVITY_NONE);
  enable(self, "show-profile", state->profile != NULL);
  enable(self, "all-cores", g_get_num_processors() > 1);

  set_state(self, "fold", g_variant_new_boolean(state->folded));
  set_state(self, "show-profile", g_variant_new_boolean(state->profile && !self->hides_profile));
  set_state(self, "all-cores", g_variant_new_boolean(state->options.n_threads > 1));
  set_state(self, "emulate-saturation", g_variant_new_boolean(state->options.emulate_saturation));
  set_state(self, "max-samples", g_variant_new_int32((gint32)state->options.max_samples));
  if (!state->model)
    enable(self, "precision", FALSE);
  else if (changes & (QS_CHANGE_CONFIG | QS_CHANGE_SELECTION))
    update_config_actions(self);
}
