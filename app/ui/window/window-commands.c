#include "app/ui/window/window-private.h"

static void
on_activate(GSimpleAction *action, GVariant *parameter, QsWindow *self)
{
  const QsWindowCommand *command = g_object_get_data(G_OBJECT(action), "command");

  if (command->run)
    command->run(self, parameter);
  else
    qs_window_prompt(self, &command->prompt);
}

void
qs_window_add_commands(QsWindow *self, const QsWindowCommand *commands)
{
  for (const QsWindowCommand *command = commands; command->name; command++) {
    const GVariantType *type = (const GVariantType *)command->parameter_type;
    g_autoptr(GVariant) state =
        command->state ? g_variant_parse(NULL, command->state, NULL, NULL, NULL) : NULL;
    g_autoptr(GSimpleAction) action = state
                                          ? g_simple_action_new_stateful(command->name, type, state)
                                          : g_simple_action_new(command->name, type);

    g_object_set_data(G_OBJECT(action), "command", (gpointer)command);
    g_signal_connect(action, "activate", G_CALLBACK(on_activate), self);
    g_action_map_add_action(G_ACTION_MAP(self), G_ACTION(action));
    g_ptr_array_add(self->commands, (gpointer)command);
  }
}

static QsNeeds
find_met_needs(const QsState *state)
{
  const struct {
    QsNeeds need;
    gboolean is_met;
  } needs[] = {
      {QS_NEEDS_MODEL, TRUE},
      {QS_NEEDS_NO_JOB, state->activity == QS_ACTIVITY_NONE},
      {QS_NEEDS_JOB, state->activity != QS_ACTIVITY_NONE},
      {QS_NEEDS_SETTLED, !state->is_settling},
      {QS_NEEDS_NO_SAVING, !state->is_saving},
      {QS_NEEDS_UNDO, state->can_undo},
      {QS_NEEDS_REDO, state->can_redo},
      {QS_NEEDS_SAMPLES, state->options.samples != NULL},
      {QS_NEEDS_LABELS, state->labelled != NULL},
      {QS_NEEDS_REFERENCE, state->options.reference != NULL},
      {QS_NEEDS_INSPECTION, state->inspection != NULL},
      {QS_NEEDS_RANGES, !state->inspection || !state->inspection->needs_calibration},
      {QS_NEEDS_PROFILE, state->profile != NULL},
      {QS_NEEDS_TENSOR, state->tensor != NULL},
      {QS_NEEDS_CURSOR, state->cursor != QS_NO_HANDLE},
      {QS_NEEDS_SIDE, state->side != NULL},
  };
  QsNeeds met = 0;

  for (gsize i = 0; state->model && !state->is_opening && i < G_N_ELEMENTS(needs); i++)
    met |= needs[i].is_met ? needs[i].need : 0;
  return met;
}

void
qs_window_enable_commands(QsWindow *self)
{
  QsNeeds met = find_met_needs(self->state);

  for (guint i = 0; i < self->commands->len; i++) {
    const QsWindowCommand *command = g_ptr_array_index(self->commands, i);

    g_simple_action_set_enabled(qs_window_find_action(self, command->name),
                                (command->needs & ~met) == 0 &&
                                    (!command->is_possible || command->is_possible(self->state)));
  }
}

GSimpleAction *
qs_window_find_action(QsWindow *self, const char *name)
{
  return G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self), name));
}

void
qs_window_set_state(QsWindow *self, const char *action, GVariant *state)
{
  g_simple_action_set_state(qs_window_find_action(self, action), state);
}
