/* The session's state, works and edits. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>
#include <math.h>

#define DEFAULT_MAX_SAMPLES 32
#define PROGRESS_INTERVAL_MS 100
#define TELLING_PROGRESS 0.03

enum {
  SIGNAL_CHANGED,
  SIGNAL_FAILED,
  SIGNAL_NOTICE,
  SIGNAL_PREVIEWED,
  SIGNAL_SAVED,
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
  QsState *state = &self->state;
  g_autoptr(GPtrArray) posted = qs_work_take_posted(self->works[QS_SLOT_ACTIVITY]);
  double seconds = (double)(g_get_monotonic_time() - self->activity_start) / G_TIME_SPAN_SECOND;
  double before = state->progress;
  guint changes = QS_CHANGE_ACTIVITY;

  g_free(state->stage);
  state->stage = qs_work_dup_progress(self->works[QS_SLOT_ACTIVITY], &state->progress);
  /* Only these report shares of their time. */
  if (state->activity >= QS_ACTIVITY_PROBING && state->progress > MAX(before, TELLING_PROGRESS))
    state->seconds_left = seconds * (1 - state->progress) / state->progress;
  for (guint i = 0; posted && i < posted->len; i++)
    changes |= self->work_types[QS_SLOT_ACTIVITY]->accept_posted(self, posted->pdata[i]);
  g_signal_emit(self, signals[SIGNAL_CHANGED], 0, changes);
  return G_SOURCE_CONTINUE;
}

void
qs_session_emit_changed(QsSession *self, guint changes)
{
  QsState *state = &self->state;

  if (changes & (QS_CHANGE_CONFIG | QS_CHANGE_OPTIONS | QS_CHANGE_PROFILE | QS_CHANGE_FRESH) &&
      self->history) {
    gboolean was_stale = state->profile_is_stale;

    state->is_edited = qs_history_is_edited(self->history);
    state->can_undo = qs_history_can_move(self->history, -1);
    state->can_redo = qs_history_can_move(self->history, 1);
    state->profile_is_stale = is_profile_stale(self);
    if (state->profile_is_stale != was_stale)
      changes |= QS_CHANGE_PROFILE;
    changes |= qs_session_update_staleness(self);
  }
  if (changes & QS_CHANGE_CONFIG && self->history)
    qs_session_keep_draft(self);
  if (changes & (QS_CHANGE_CONFIG | QS_CHANGE_OPTIONS | QS_CHANGE_PROFILE))
    qs_session_forget_estimate(self, (changes & QS_CHANGE_OPTIONS) != 0);
  if (changes & QS_CHANGE_INSPECTION)
    qs_session_estimate_if_needed(self);
  if (state->port.node != state->cursor)
    qs_session_close_tensor(self);
  qs_session_read_samples_if_due(self);
  state->check_is_stale = self->checked && self->checked != state->inspection;
  state->is_opening = self->works[QS_SLOT_OPEN] != NULL;
  state->is_saving = self->works[QS_SLOT_SAVE] != NULL;
  state->is_inspecting = self->works[QS_SLOT_INSPECT] != NULL;
  state->is_settling = FALSE;
  for (QsWorkSlot slot = 0; slot < QS_SLOT_ACTIVITY; slot++)
    state->is_settling |= self->works[slot] != NULL;
  g_signal_emit(self, signals[SIGNAL_CHANGED], 0, changes | QS_CHANGE_ACTIVITY);
}

void
qs_session_emit_notice(QsSession *self, const char *text)
{
  g_signal_emit(self, signals[SIGNAL_NOTICE], 0, text);
}

void
qs_session_emit_file_notice(QsSession *self, const char *format, const char *path)
{
  g_autofree char *name = g_filename_display_basename(path);
  g_autoptr(GString) text = g_string_new(format);

  g_string_replace(text, "%s", name, 1);
  qs_session_emit_notice(self, text->str);
}

static void
vacate(QsSession *self, QsWorkSlot slot)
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
qs_session_abandon(QsSession *self, QsWorkSlot slot)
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
  QsWorkSlot slot = 0;
  guint changes;

  while (self->works[slot] != work)
    slot++;
  type = self->work_types[slot];
  vacate(self, slot);
  if (error && type->fails_quietly) {
    g_autofree char *text = g_strdup_printf("%s: %s", _(type->failure), error->message);
    qs_session_emit_note(self, text);
  }
  changes = error || !type->accept ? 0 : type->accept(self, qs_work_get_input(work), result);
  qs_session_emit_changed(self, changes | qs_session_calibrate_if_needed(self));
  if (error && !type->fails_quietly && !g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    g_signal_emit(self, signals[SIGNAL_FAILED], 0, _(type->failure), error->message);
  if (!error && slot == QS_SLOT_SAVE)
    g_signal_emit(self, signals[SIGNAL_SAVED], 0);
}

void
qs_session_start_with(QsSession *self, const QsWorkType *type, QsWorkInput input)
{
  QsState *state = &self->state;

  input.model = state->model;
  input.revision = self->history ? qs_history_current(self->history) : NULL;
  input.config = input.revision ? input.revision->config : NULL;
  input.options = state->options;
  input.folding = state->folding;
  qs_session_abandon(self, type->slot);
  self->work_types[type->slot] = type;
  self->works[type->slot] = qs_work_start(&input, type->run, type->free_result, on_work_done, self);
  if (input.request)
    g_atomic_rc_box_release_full(input.request, input.clear_request);
  if (type->slot == QS_SLOT_ACTIVITY) {
    qs_session_abandon(self, QS_SLOT_ESTIMATE);
    self->activity_start = g_get_monotonic_time();
    state->seconds_left = NAN;
    state->activity = type->activity;
    self->progress_timer = g_timeout_add(PROGRESS_INTERVAL_MS, poll_progress, self);
  }
}

void
qs_session_start(QsSession *self, const QsWorkType *type, const char *path)
{
  qs_session_start_with(self, type, (QsWorkInput){.path = (char *)path});
}

void
qs_session_start_activity(QsSession *self, const QsWorkType *type, QsWorkInput input)
{
  g_return_if_fail(self->state.activity == QS_ACTIVITY_NONE);

  qs_session_start_with(self, type, input);
  qs_session_emit_changed(self, 0);
}

void
qs_session_stop(QsSession *self)
{
  for (QsWorkSlot slot = 0; slot < QS_N_SLOTS; slot++)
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
  gboolean has_other_reference;

  self->state.config = qs_history_current(self->history)->config;
  has_other_reference = self->state.options.reference != self->state.config->reference_model;
  self->state.options.reference = self->state.config->reference_model;
  if (self->state.activity == QS_ACTIVITY_PREVIEWING)
    qs_session_abandon(self, QS_SLOT_ACTIVITY);
  qs_session_inspect(self);
  qs_session_renew_comparison(self);
  qs_session_renew_tensor(self);
  return QS_CHANGE_CONFIG | (has_other_reference ? QS_CHANGE_OPTIONS : 0);
}

void
qs_session_edit(QsSession *self, QsConfig *config)
{
  if (qs_config_equal(config, self->state.config)) {
    qs_config_unref(config);
    return;
  }
  qs_history_push(self->history, config);
  self->may_calibrate = TRUE;
  qs_session_emit_changed(self, qs_session_follow_config(self));
}

void
qs_session_step_history(QsSession *self, int steps)
{
  qs_history_move(self->history, steps);
  self->may_calibrate = TRUE;
  qs_session_emit_changed(self, qs_session_follow_config(self));
}

static void
qs_session_finalize(GObject *object)
{
  QsSession *self = QS_SESSION(object);
  QsState *state = &self->state;

  qs_session_stop(self);
  qs_session_drop_draft(self);
  g_clear_pointer(&self->orphan, qs_draft_unref);
  qs_session_forget_model(self);
  qs_session_set_alert(self, QS_ALERT_NONE, NULL);
  g_clear_pointer(&self->model_watch, qs_file_watch_free);
  g_clear_pointer(&self->config_watch, qs_file_watch_free);
  g_clear_pointer(&self->history, qs_history_free);
  g_ptr_array_unref(state->tuning.candidates);
  g_strfreev(state->folding.collapsed);
  gtk_bitset_unref(state->selection);
  g_free(state->config_path);
  qs_open_request_clear(&self->requested);
  qs_open_request_clear(&self->to_follow);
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
  signals[SIGNAL_SAVED] =
      g_signal_new("saved", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
qs_session_init(QsSession *self)
{
  self->state = (QsState){
      .folding = {.qdq = TRUE},
      .options = {.max_samples = DEFAULT_MAX_SAMPLES, .n_threads = 1},
      .selection = gtk_bitset_new_empty(),
      .cursor = QS_NO_HANDLE,
      .side_cursor = QS_NO_HANDLE,
      .port = {QS_NO_HANDLE},
      .tuning = {{qs_metrics[0], qs_metrics[0]->budget.usual},
                 g_ptr_array_new_with_free_func((GDestroyNotify)qs_candidate_unref)},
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
