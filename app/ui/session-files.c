/* Reading the model and the files that go with it. */
#include "app/ui/session-private.h"

#include <glib/gi18n.h>

#include "core/formats/config-file.h"
#include "core/formats/onnx.h"
#include "core/passes/target.h"

void
qs_open_request_clear(QsOpenRequest *request)
{
  g_clear_pointer(&request->model, g_free);
  g_clear_pointer(&request->config, g_free);
  g_clear_pointer(&request->data, g_free);
  g_clear_pointer(&request->reference, g_free);
}

static gpointer
read_and_draw(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autoptr(QsModel) model = qs_onnx_read(input->path, job, error);
  return model ? qs_diagram_new(model, input->folded, job, error) : NULL;
}

/* @config: (transfer full). @path: (nullable) */
static guint
start_history(QsSession *self, QsConfig *config, const char *path)
{
  g_clear_pointer(&self->history, qs_history_free);
  self->history = qs_history_new(config);
  g_free(self->state.config_path);
  self->state.config_path = g_strdup(path);
  self->may_calibrate = TRUE;
  return qs_session_follow_config(self);
}

static void
forget_model(QsSession *self)
{
  QsState *state = &self->state;

  qs_session_stop(self);
  g_clear_pointer(&state->model, qs_model_unref);
  g_clear_pointer(&state->diagram, qs_diagram_unref);
  g_clear_pointer(&state->inspection, qs_inspection_unref);
  g_clear_pointer(&state->options.samples, qs_samples_unref);
  g_clear_pointer(&state->options.reference, qs_model_unref);
  g_clear_pointer(&state->profile, qs_profile_unref);
  g_clear_pointer(&self->calibration, qs_calibration_unref);
  g_clear_pointer(&self->checked, qs_inspection_unref);
  qs_work_input_clear(&self->profiled);
  gtk_bitset_remove_all(state->selection);
  state->cursor = QS_NO_HANDLE;
}

static gpointer
draw(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return qs_diagram_new(input->model, input->folded, job, error);
}

static guint
accept_diagram(QsSession *self, const QsWorkInput *input, gpointer diagram)
{
  qs_diagram_unref(self->state.diagram);
  self->state.diagram = qs_diagram_ref(diagram);
  return QS_CHANGE_DIAGRAM;
}

static const QsWorkType layout_work = {
    .slot = QS_SLOT_LAYOUT,
    .run = draw,
    .free_result = (GDestroyNotify)qs_diagram_unref,
    .accept = accept_diagram,
    .failure = N_("Cannot Draw the Model"),
};

void
qs_session_set_folded(QsSession *self, gboolean folded)
{
  self->state.folded = folded;
  qs_session_start(self, &layout_work, NULL);
  qs_session_emit_changed(self, QS_CHANGE_OPTIONS);
}

static gpointer
read_config(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autoptr(QsConfig) config = qs_config_read(input->path, error);
  QsTargetChoice target;

  if (!config || !qs_config_check(config, input->model->graph, error))
    return NULL;
  if (!qs_target_parse(config->target, &target, error)) {
    g_prefix_error(error, "%s: ", input->path);
    return NULL;
  }
  return g_steal_pointer(&config);
}

static guint
accept_config(QsSession *self, const QsWorkInput *input, gpointer config)
{
  return start_history(self, qs_config_copy(config), input->path);
}

static const QsWorkType config_work = {
    .slot = QS_SLOT_CONFIG,
    .run = read_config,
    .free_result = (GDestroyNotify)qs_config_free,
    .accept = accept_config,
    .failure = N_("Cannot Use the Config"),
};

void
qs_session_open_config(QsSession *self, const char *path)
{
  qs_session_start(self, &config_work, path);
  qs_session_emit_changed(self, 0);
}

static gpointer
read_samples(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return input->path ? qs_samples_open(input->path, input->model->graph, error) : NULL;
}

static guint
accept_samples(QsSession *self, const QsWorkInput *input, gpointer samples)
{
  g_clear_pointer(&self->state.options.samples, qs_samples_unref);
  g_clear_pointer(&self->calibration, qs_calibration_unref);
  self->state.options.samples = samples ? qs_samples_ref(samples) : NULL;
  self->may_calibrate = TRUE;
  if (self->state.activity == QS_ACTIVITY_CALIBRATING)
    qs_session_abandon(self, QS_SLOT_ACTIVITY);
  if (self->checked && self->state.inspection == self->checked)
    qs_session_inspect(self);
  if (samples && qs_samples_reading(samples))
    qs_session_emit_notice(self, qs_samples_reading(samples));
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
  qs_session_start(self, &samples_work, path);
  qs_session_emit_changed(self, 0);
}

static gpointer
read_reference(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return input->path ? qs_onnx_read(input->path, job, error) : NULL;
}

static guint
accept_reference(QsSession *self, const QsWorkInput *input, gpointer reference)
{
  g_clear_pointer(&self->state.options.reference, qs_model_unref);
  self->state.options.reference = reference ? qs_model_ref(reference) : NULL;
  return QS_CHANGE_OPTIONS;
}

static const QsWorkType reference_work = {
    .slot = QS_SLOT_REFERENCE,
    .run = read_reference,
    .free_result = (GDestroyNotify)qs_model_unref,
    .accept = accept_reference,
    .failure = N_("Cannot Open the Reference"),
};

void
qs_session_open_reference(QsSession *self, const char *path)
{
  qs_session_start(self, &reference_work, path);
  qs_session_emit_changed(self, 0);
}

static guint
accept_model(QsSession *self, const QsWorkInput *input, gpointer diagram)
{
  forget_model(self);
  self->state.diagram = qs_diagram_ref(diagram);
  self->state.model = qs_model_ref(self->state.diagram->model);
  start_history(self, qs_config_new(), NULL);
  if (self->to_follow.config)
    qs_session_start(self, &config_work, self->to_follow.config);
  if (self->to_follow.data)
    qs_session_start(self, &samples_work, self->to_follow.data);
  if (self->to_follow.reference)
    qs_session_start(self, &reference_work, self->to_follow.reference);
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
  qs_open_request_clear(&self->to_follow);
  self->to_follow.config = g_strdup(request->config);
  self->to_follow.data = g_strdup(request->data);
  self->to_follow.reference = g_strdup(request->reference);
  qs_session_start(self, &open_work, request->model);
  qs_session_emit_changed(self, 0);
}
