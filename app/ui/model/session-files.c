/* Reading the model, its samples and their labels. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "core/formats/onnx/onnx.h"
#include "core/quantize/fit.h"
#include "core/runtime/plan.h"

void
qs_open_request_clear(QsOpenRequest *request)
{
  g_clear_pointer(&request->model, g_free);
  g_clear_pointer(&request->config, g_free);
  g_clear_pointer(&request->data, g_free);
  g_clear_pointer(&request->reference, g_free);
  g_clear_pointer(&request->labels, g_free);
}

void
qs_open_request_set(QsOpenRequest *request, const QsOpenRequest *other)
{
  qs_open_request_clear(request);
  *request = (QsOpenRequest){g_strdup(other->model), g_strdup(other->config), g_strdup(other->data),
                             g_strdup(other->reference), g_strdup(other->labels)};
}

static void
replace_text(char **text, const char *replacement)
{
  char *old = *text;

  *text = g_strdup(replacement);
  g_free(old);
}

static gpointer
read_labels(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return qs_samples_with_labels(input->options.samples, input->path, error);
}

static guint
accept_labels(QsSession *self, const QsWorkInput *input, gpointer labelled)
{
  g_clear_pointer(&self->state.labelled, qs_samples_unref);
  self->state.labelled = qs_samples_ref(labelled);
  replace_text(&self->state.labels_path, input->path);
  return QS_CHANGE_OPTIONS;
}

static const QsWorkType labels_work = {
    .slot = QS_SLOT_LABELS,
    .run = read_labels,
    .free_result = (GDestroyNotify)qs_samples_unref,
    .accept = accept_labels,
    .failure = N_("Cannot Use the Labels"),
};

static void
forget_labels(QsSession *self)
{
  qs_session_abandon(self, QS_SLOT_LABELS);
  g_clear_pointer(&self->state.labelled, qs_samples_unref);
  g_clear_pointer(&self->state.labels_path, g_free);
}

void
qs_session_open_labels(QsSession *self, const char *path)
{
  if (path && (self->samples_are_due || self->works[QS_SLOT_SAMPLES]))
    replace_text(&self->to_follow.labels, path);
  else if (path && self->state.options.samples)
    qs_session_start(self, &labels_work, path);
  else
    forget_labels(self);
  qs_session_emit_changed(self, QS_CHANGE_OPTIONS);
}

static gpointer
read_samples(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return input->path
             ? qs_samples_open(input->path, input->model->graph, &input->config->samples, error)
             : NULL;
}

static guint
accept_samples(QsSession *self, const QsWorkInput *input, gpointer samples)
{
  g_autofree char *labels = g_steal_pointer(&self->to_follow.labels);

  g_clear_pointer(&self->state.options.samples, qs_samples_unref);
  g_clear_pointer(&self->calibration, qs_calibration_unref);
  forget_labels(self);
  self->state.options.samples = samples ? qs_samples_ref(samples) : NULL;
  self->may_calibrate = TRUE;
  if (self->state.activity == QS_ACTIVITY_CALIBRATING)
    qs_session_abandon(self, QS_SLOT_ACTIVITY);
  if (self->checked && self->state.inspection == self->checked)
    qs_session_inspect(self);
  if (samples && labels)
    qs_session_start(self, &labels_work, labels);
  if (samples && qs_samples_reading(samples))
    qs_session_emit_notice(self, qs_samples_reading(samples));
  qs_session_renew_tensor(self);
  return QS_CHANGE_OPTIONS;
}

static const QsWorkType samples_work = {
    .slot = QS_SLOT_SAMPLES,
    .run = read_samples,
    .free_result = (GDestroyNotify)qs_samples_unref,
    .accept = accept_samples,
    .failure = N_("Cannot Use the Samples"),
};

void
qs_session_open_samples(QsSession *self, const char *path)
{
  replace_text(&self->to_follow.data, path);
  g_clear_pointer(&self->to_follow.labels, g_free);
  self->samples_are_due = TRUE;
  qs_session_emit_changed(self, 0);
}

/* Samples that failed are tried again with other options, unless there are good ones. */
void
qs_session_read_samples_if_due(QsSession *self)
{
  const QsState *state = &self->state;

  if (!state->model || self->works[QS_SLOT_CONFIG] || self->works[QS_SLOT_OPEN])
    return;
  if (!self->samples_are_due) {
    if (qs_sample_options_equal(&self->sample_options, &state->config->samples))
      return;
    if (state->options.samples && !self->works[QS_SLOT_SAMPLES]) {
      replace_text(&self->to_follow.data, qs_samples_path(state->options.samples));
      replace_text(&self->to_follow.labels, state->labels_path);
    }
  }
  self->samples_are_due = FALSE;
  self->sample_options = state->config->samples;
  if (self->to_follow.data || state->options.samples)
    qs_session_start(self, &samples_work, self->to_follow.data);
}

static void
free_shapes(gpointer shapes)
{
  g_strfreev(*(GStrv *)shapes);
}

static gpointer
read_and_draw(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autoptr(QsModel) model = qs_onnx_read(input->path, job, error);
  QsFolding folding = input->folding;

  for (char **shape = input->request ? *(GStrv *)input->request : NULL; model && shape && *shape;
       shape++)
    if (!qs_model_fix_shape(model, *shape, error))
      return NULL;
  if (!input->request)
    folding.collapsed = NULL;
  return model ? qs_diagram_new(model, &folding, job, error) : NULL;
}

void
qs_session_forget_model(QsSession *self)
{
  QsState *state = &self->state;

  /* The config outlives a reload, and so does its saving. */
  for (QsWorkSlot slot = 0; slot < QS_N_SLOTS; slot++)
    if (slot != QS_SLOT_SAVE)
      qs_session_abandon(self, slot);
  qs_session_forget_estimate(self, TRUE);
  qs_session_forget_tuning(self);
  qs_session_close_tensor(self);
  forget_labels(self);
  qs_release_later(g_steal_pointer(&state->model), (GDestroyNotify)qs_model_unref);
  g_clear_pointer(&state->diagram, qs_diagram_unref);
  g_clear_pointer(&state->side, qs_side_unref);
  g_clear_pointer(&state->inspection, qs_inspection_unref);
  g_clear_pointer(&state->options.samples, qs_samples_unref);
  g_clear_pointer(&state->profile, qs_profile_unref);
  g_clear_pointer(&state->imported, qs_imported_profile_unref);
  g_clear_pointer(&state->shapes, g_strfreev);
  g_clear_pointer(&self->calibration, qs_calibration_unref);
  g_clear_pointer(&self->checked, qs_inspection_unref);
  qs_work_input_clear(&self->profiled);
  gtk_bitset_remove_all(state->selection);
  state->cursor = state->side_cursor = QS_NO_HANDLE;
}

static void
adopt_model(QsSession *self, QsDiagram *diagram)
{
  qs_session_forget_model(self);
  self->state.diagram = qs_diagram_ref(diagram);
  self->state.model = qs_model_ref(diagram->model);
  self->samples_are_due = TRUE;
}

static guint
accept_model(QsSession *self, const QsWorkInput *input, gpointer diagram)
{
  qs_session_drop_draft(self);
  adopt_model(self, diagram);
  g_clear_pointer(&self->state.folding.collapsed, g_strfreev);
  qs_open_request_clear(&self->to_follow);
  self->to_follow = self->requested;
  self->requested = (QsOpenRequest){0};
  qs_session_start_history(self, qs_config_new(), NULL);
  if (self->to_follow.config || self->to_follow.reference)
    qs_session_read_config(self, self->to_follow.config, self->to_follow.reference);
  qs_session_watch_model(self);
  qs_session_offer_draft(self);
  return QS_CHANGE_ALL;
}

static const QsWorkType open_work = {
    .slot = QS_SLOT_OPEN,
    .run = read_and_draw,
    .free_result = (GDestroyNotify)qs_diagram_unref,
    .accept = accept_model,
    .failure = N_("Cannot Open the Model"),
};

void
qs_session_open(QsSession *self, const QsOpenRequest *request)
{
  qs_open_request_set(&self->requested, request);
  qs_session_abandon(self, QS_SLOT_RELOAD);
  qs_session_start(self, &open_work, request->model);
  qs_session_emit_changed(self, 0);
}

typedef struct {
  QsDiagram *diagram;
  QsConfig *config; /* without its misfits */
  QsMisfits misfits;
} Reloaded;

static void
free_reloaded(Reloaded *reloaded)
{
  qs_diagram_unref(reloaded->diagram);
  g_clear_pointer(&reloaded->config, qs_config_unref);
  g_free(reloaded);
}

static void
fit_config(Reloaded *reloaded, const QsConfig *config, const QsJob *job)
{
  g_clear_pointer(&reloaded->config, qs_config_unref);
  reloaded->config = qs_config_copy(config);
  reloaded->misfits =
      qs_fit_config(reloaded->diagram->model->graph, reloaded->config, qs_runtime_evaluate, job);
}

static gpointer
read_again(const QsWorkInput *input, const QsJob *job, GError **error)
{
  QsDiagram *diagram = read_and_draw(input, job, error);
  Reloaded *reloaded;

  if (!diagram)
    return NULL;
  reloaded = g_new0(Reloaded, 1);
  reloaded->diagram = diagram;
  fit_config(reloaded, input->config, job);
  return reloaded;
}

/* As a step of its own, so that the file keeps them, and Undo has them back should the model
 * return. */
static void
drop_misfits(QsSession *self, Reloaded *reloaded)
{
  guint n_gone = reloaded->misfits.n_gone, n_others = reloaded->misfits.n_others;
  g_autoptr(GString) text = g_string_new(NULL);

  if (n_gone + n_others == 0)
    return;
  qs_history_push(self->history, g_steal_pointer(&reloaded->config));
  if (n_gone > 0)
    g_string_append_printf(text,
                           ngettext("The model no longer has %u node that the config named.",
                                    "The model no longer has %u nodes that the config named.",
                                    n_gone),
                           n_gone);
  if (n_gone > 0 && n_others > 0)
    g_string_append_c(text, ' ');
  if (n_others > 0)
    g_string_append_printf(text,
                           ngettext("Dropped %u choice that the model can no longer take.",
                                    "Dropped %u choices that the model can no longer take.",
                                    n_others),
                           n_others);
  qs_session_emit_note(self, text->str);
}

static guint
accept_reload(QsSession *self, const QsWorkInput *input, gpointer result)
{
  Reloaded *reloaded = result;
  QsState *state = &self->state;

  if (state->options.samples) {
    replace_text(&self->to_follow.data, qs_samples_path(state->options.samples));
    replace_text(&self->to_follow.labels, state->labels_path);
  }
  /* An edit that came in between is not lost. */
  if (input->config != state->config)
    fit_config(reloaded, state->config, NULL);
  adopt_model(self, reloaded->diagram);
  state->shapes = g_strdupv(*(GStrv *)input->request);
  if (state->alert == QS_ALERT_NOTE)
    qs_session_set_alert(self, QS_ALERT_NONE, NULL);
  drop_misfits(self, reloaded);
  self->may_calibrate = TRUE;
  qs_session_follow_config(self);
  qs_session_emit_file_notice(self, _("Reloaded %s"), input->path);
  return QS_CHANGE_ALL;
}

static const QsWorkType reload_work = {
    .slot = QS_SLOT_RELOAD,
    .run = read_again,
    .free_result = (GDestroyNotify)free_reloaded,
    .accept = accept_reload,
    .failure = N_("Cannot Reload the Model"),
    .fails_quietly = TRUE,
};

/* @shapes: (nullable) (transfer full) */
static void
reload(QsSession *self, GStrv shapes)
{
  qs_session_start_with(self, &reload_work,
                        (QsWorkInput){.path = self->state.model->path,
                                      .request = g_atomic_rc_box_dup(sizeof shapes, &shapes),
                                      .clear_request = free_shapes});
  qs_session_emit_changed(self, 0);
}

void
qs_session_reload(QsSession *self)
{
  reload(self, g_strdupv(self->state.shapes));
}

const char *
qs_state_find_shape(const QsState *state, const char *input)
{
  for (char **shape = state->shapes; shape && *shape; shape++)
    if (g_str_has_prefix(*shape, input) && *shape + strlen(input) == strrchr(*shape, '='))
      return strrchr(*shape, '=') + 1;
  return NULL;
}

void
qs_session_fix_shape(QsSession *self, const char *input, const char *sizes)
{
  g_autoptr(GStrvBuilder) shapes = g_strv_builder_new();
  g_autofree char *assignment = g_strjoin("=", input, sizes, NULL);

  for (char **shape = self->state.shapes; shape && *shape; shape++)
    if (strrchr(*shape, '=') + 1 != qs_state_find_shape(&self->state, input))
      g_strv_builder_add(shapes, *shape);
  if (*sizes)
    g_strv_builder_add(shapes, assignment);
  reload(self, g_strv_builder_end(shapes));
}
