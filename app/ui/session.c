/* The session's state, edits and selection. */
#include "app/ui/session-private.h"

#include <glib/gi18n.h>

#include "core/formats/config-file.h"

#define DEFAULT_MAX_SAMPLES 32
#define PROGRESS_INTERVAL_MS 100

enum {
  SIGNAL_CHANGED,
  SIGNAL_FAILED,
  SIGNAL_NOTICE,
  SIGNAL_PREVIEWED,
  N_SIGNALS,
};

static guint signals[N_SIGNALS];

G_DEFINE_FINAL_TYPE(QsSession, qs_session, G_TYPE_OBJECT)

static gboolean
is_profile_stale(QsSession *self)
{
  const QsProfileOptions *then = &self->profiled.options, *now = &self->state.options;

  return self->state.profile &&
         (!qs_config_equal(self->profiled.config, self->state.config) ||
          then->samples != now->samples || then->reference != now->reference ||
          then->max_samples != now->max_samples || then->n_threads != now->n_threads ||
          then->emulate_saturation != now->emulate_saturation);
}

static gboolean
poll_progress(gpointer data)
{
  QsSession *self = data;

  g_free(self->state.stage);
  self->state.stage = qs_work_dup_progress(self->works[QS_SLOT_ACTIVITY], &self->state.progress);
  g_signal_emit(self, signals[SIGNAL_CHANGED], 0, QS_CHANGE_ACTIVITY);
  return G_SOURCE_CONTINUE;
}

void
qs_session_emit_changed(QsSession *self, guint changes)
{
  QsState *state = &self->state;

  if (changes & (QS_CHANGE_CONFIG | QS_CHANGE_OPTIONS | QS_CHANGE_PROFILE) && self->history) {
    gboolean was_stale = state->profile_is_stale;

    state->is_edited = qs_history_is_edited(self->history);
    state->can_undo = qs_history_can_move(self->history, -1);
    state->can_redo = qs_history_can_move(self->history, 1);
    state->profile_is_stale = is_profile_stale(self);
    if (state->profile_is_stale != was_stale)
      changes |= QS_CHANGE_PROFILE;
  }
  state->is_opening = self->works[QS_SLOT_OPEN] != NULL;
  state->is_settling = FALSE;
  for (QsSlot slot = 0; slot < QS_SLOT_ACTIVITY; slot++)
    state->is_settling |= self->works[slot] != NULL;
  g_signal_emit(self, signals[SIGNAL_CHANGED], 0, changes | QS_CHANGE_ACTIVITY);
}

void
qs_session_emit_notice(QsSession *self, const char *text)
{
  g_signal_emit(self, signals[SIGNAL_NOTICE], 0, text);
}

static void
vacate(QsSession *self, QsSlot slot)
{
  self->works[slot] = NULL;
  if (slot != QS_SLOT_ACTIVITY)
    return;
  self->state.activity = QS_ACTIVITY_NONE;
  self->state.progress = 0;
  g_clear_pointer(&self->state.stage, g_free);
  g_clear_handle_id(&self->progress_timer, g_source_remove);
}

void
qs_session_abandon(QsSession *self, QsSlot slot)
{
  if (self->works[slot])
    qs_work_abandon(self->works[slot]);
  vacate(self, slot);
}

static void
on_work_done(QsWork *work, gpointer result, const GError *error, gpointer data)
{
  g_autoptr(QsSession) self = g_object_ref(data);
  const QsWorkType *type;
  QsSlot slot = 0;
  guint changes;

  while (self->works[slot] != work)
    slot++;
  type = self->work_types[slot];
  vacate(self, slot);
  changes = error ? 0 : type->accept(self, qs_work_get_input(work), result);
  qs_session_emit_changed(self, changes | qs_session_calibrate_if_needed(self));
  if (error)
    g_signal_emit(self, signals[SIGNAL_FAILED], 0, _(type->failure), error->message);
}

static void
start(QsSession *self, const QsWorkType *type, QsWorkInput input)
{
  QsState *state = &self->state;

  input.model = state->model;
  input.config = (QsConfig *)state->config;
  input.options = state->options;
  input.folded = state->folded;
  qs_session_abandon(self, type->slot);
  self->work_types[type->slot] = type;
  self->works[type->slot] = qs_work_start(&input, type->run, type->free_result, on_work_done, self);
  if (type->slot == QS_SLOT_ACTIVITY) {
    state->activity = type->activity;
    self->progress_timer = g_timeout_add(PROGRESS_INTERVAL_MS, poll_progress, self);
  }
}

void
qs_session_start(QsSession *self, const QsWorkType *type, const char *path)
{
  start(self, type, (QsWorkInput){.path = (char *)path});
}

void
qs_session_start_activity(QsSession *self, const QsWorkType *type, QsWorkInput input)
{
  g_return_if_fail(self->state.activity == QS_ACTIVITY_NONE);

  start(self, type, input);
  qs_session_emit_changed(self, 0);
}

void
qs_session_stop(QsSession *self)
{
  for (QsSlot slot = 0; slot < QS_N_SLOTS; slot++)
    qs_session_abandon(self, slot);
}

void
qs_session_set_max_samples(QsSession *self, guint max_samples)
{
  self->state.options.max_samples = max_samples;
  qs_session_emit_changed(self, QS_CHANGE_OPTIONS);
}

void
qs_session_set_threads(QsSession *self, guint n_threads)
{
  self->state.options.n_threads = n_threads;
  qs_session_emit_changed(self, QS_CHANGE_OPTIONS);
}

void
qs_session_set_emulation(QsSession *self, gboolean emulate_saturation)
{
  self->state.options.emulate_saturation = emulate_saturation;
  qs_session_emit_changed(self, QS_CHANGE_OPTIONS);
}

guint
qs_session_follow_config(QsSession *self)
{
  self->state.config = qs_history_current(self->history);
  if (self->state.activity == QS_ACTIVITY_PREVIEWING)
    qs_session_abandon(self, QS_SLOT_ACTIVITY);
  qs_session_inspect(self);
  return QS_CHANGE_CONFIG;
}

void
qs_session_edit(QsSession *self, QsConfig *config)
{
  if (qs_config_equal(config, self->state.config)) {
    qs_config_free(config);
    return;
  }
  qs_history_push(self->history, config);
  self->may_calibrate = TRUE;
  qs_session_emit_changed(self, qs_session_follow_config(self));
}

void
qs_session_choose(QsSession *self, const GtkBitset *nodes, QsPrecision precision)
{
  g_autoptr(GArray) handles = qs_list_handles(nodes);
  QsConfig *config = qs_config_copy(self->state.config);

  qs_config_choose(config, self->state.model->graph, handles, precision);
  qs_session_edit(self, config);
}

void
qs_session_step_history(QsSession *self, int steps)
{
  qs_history_move(self->history, steps);
  self->may_calibrate = TRUE;
  qs_session_emit_changed(self, qs_session_follow_config(self));
}

gboolean
qs_session_save_config(QsSession *self, const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autofree char *name = g_filename_display_basename(path);
  g_autofree char *notice = g_strdup_printf(_("Saved %s"), name);
  char *kept_path;

  if (!qs_config_write(self->state.config, path, &error)) {
    g_signal_emit(self, signals[SIGNAL_FAILED], 0, _("Cannot Save the Config"), error->message);
    return FALSE;
  }
  kept_path = g_strdup(path); /* which may be the one freed next */
  g_free(self->state.config_path);
  self->state.config_path = kept_path;
  qs_history_mark_saved(self->history);
  qs_session_emit_changed(self, QS_CHANGE_CONFIG);
  qs_session_emit_notice(self, notice);
  return TRUE;
}

GArray *
qs_list_handles(const GtkBitset *nodes)
{
  GArray *handles = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  GtkBitsetIter iter;
  QsHandle node;

  for (gboolean more = gtk_bitset_iter_init_first(&iter, nodes, &node); more;
       more = gtk_bitset_iter_next(&iter, &node))
    g_array_append_val(handles, node);
  return handles;
}

void
qs_session_select(QsSession *self, const GtkBitset *nodes, QsHandle cursor, gboolean reveal)
{
  GtkBitset *selection = gtk_bitset_copy(nodes);

  gtk_bitset_unref(self->state.selection);
  self->state.selection = selection;
  if (!gtk_bitset_contains(selection, cursor))
    cursor = gtk_bitset_is_empty(selection) ? QS_NO_HANDLE : gtk_bitset_get_minimum(selection);
  self->state.cursor = cursor;
  qs_session_emit_changed(self, QS_CHANGE_SELECTION | (reveal ? QS_CHANGE_REVEAL : 0));
}

void
qs_session_select_one(QsSession *self, QsHandle node, gboolean reveal)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  if (node != QS_NO_HANDLE)
    gtk_bitset_add(nodes, node);
  qs_session_select(self, nodes, node, reveal);
}

void
qs_session_select_all(QsSession *self, gboolean same_op)
{
  const QsState *state = &self->state;
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();
  g_autoptr(GHashTable) ops = g_hash_table_new(NULL, NULL);

  QS_FOR_EACH_NODE (node, state->model->graph)
    if (gtk_bitset_contains(state->selection, node->handle))
      g_hash_table_add(ops, (gpointer)node->op);
  QS_FOR_EACH_NODE (node, state->model->graph)
    if (qs_diagram_shows(state->diagram, node->handle) &&
        (!same_op || g_hash_table_contains(ops, node->op)))
      gtk_bitset_add(nodes, node->handle);
  qs_session_select(self, nodes, state->cursor, FALSE);
}

static void
qs_session_finalize(GObject *object)
{
  QsSession *self = QS_SESSION(object);
  QsState *state = &self->state;

  qs_session_stop(self);
  g_clear_pointer(&state->model, qs_model_unref);
  g_clear_pointer(&state->diagram, qs_diagram_unref);
  g_clear_pointer(&state->inspection, qs_inspection_unref);
  g_clear_pointer(&state->options.samples, qs_samples_unref);
  g_clear_pointer(&state->options.reference, qs_model_unref);
  g_clear_pointer(&state->profile, qs_profile_unref);
  g_clear_pointer(&self->checked, qs_inspection_unref);
  g_clear_pointer(&self->history, qs_history_free);
  g_clear_pointer(&self->calibration, qs_calibration_unref);
  gtk_bitset_unref(state->selection);
  g_free(state->config_path);
  qs_open_request_clear(&self->to_follow);
  qs_work_input_clear(&self->profiled);
  G_OBJECT_CLASS(qs_session_parent_class)->finalize(object);
}

static void
qs_session_class_init(QsSessionClass *klass)
{
  GType type = G_TYPE_FROM_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_session_finalize;
  signals[SIGNAL_CHANGED] = g_signal_new("changed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                         G_TYPE_NONE, 1, G_TYPE_UINT);
  signals[SIGNAL_FAILED] = g_signal_new("failed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                        G_TYPE_NONE, 2, G_TYPE_STRING, G_TYPE_STRING);
  signals[SIGNAL_NOTICE] = g_signal_new("notice", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                        G_TYPE_NONE, 1, G_TYPE_STRING);
  signals[SIGNAL_PREVIEWED] = g_signal_new("previewed", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                           NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void
qs_session_init(QsSession *self)
{
  self->state = (QsState){
      .folded = TRUE,
      .options = {.max_samples = DEFAULT_MAX_SAMPLES, .n_threads = 1},
      .selection = gtk_bitset_new_empty(),
      .cursor = QS_NO_HANDLE,
  };
}

QsSession *
qs_session_new(void)
{
  return g_object_new(QS_TYPE_SESSION, NULL);
}

const QsState *
qs_session_get_state(QsSession *self)
{
  return &self->state;
}
