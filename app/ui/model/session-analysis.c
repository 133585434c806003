/* Inspecting, calibrating, profiling and exporting. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "app/view/format.h"
#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/common/configured-model.h"
#include "core/analysis/saturation.h"

gboolean
qs_state_can_saturate(const QsState *state)
{
  for (guint i = 0; state->inspection && i < state->inspection->findings->len; i++) {
    const QsFinding *finding = state->inspection->findings->pdata[i];
    if (g_str_equal(finding->code, QS_SATURATION_CODE))
      return TRUE;
  }
  return FALSE;
}

static gpointer
inspect(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return qs_inspect(input->model, input->config, job, error);
}

/* Whether the findings on the profile's samples are about the model as it is now. */
static gboolean
is_checked(QsSession *self)
{
  return self->checked && self->profiled.options.samples == self->state.options.samples &&
         qs_config_equal(self->profiled.config, self->state.config);
}

static guint
accept_inspection(QsSession *self, const QsWorkInput *input, gpointer inspection)
{
  g_clear_pointer(&self->state.inspection, qs_inspection_unref);
  self->state.inspection = qs_inspection_ref(is_checked(self) ? self->checked : inspection);
  return QS_CHANGE_INSPECTION;
}

static const QsWorkType inspect_work = {
    .slot = QS_SLOT_INSPECT,
    .run = inspect,
    .free_result = (GDestroyNotify)qs_inspection_unref,
    .accept = accept_inspection,
    .failure = N_("Cannot Inspect the Model"),
};

void
qs_session_inspect(QsSession *self)
{
  qs_session_start(self, &inspect_work, NULL);
}

/* Ranges belong to the edit that made them necessary; those that the user asks for are an edit of
 * their own. */
static guint
apply_calibration(QsSession *self, gboolean is_asked)
{
  QsConfig *config;

  if (qs_calibration_equal(self->state.config->calibration, self->calibration))
    return 0;
  config = qs_config_copy(self->state.config);
  qs_config_set_calibration(config, self->calibration);
  if (is_asked)
    qs_history_push(self->history, config);
  else
    qs_history_amend(self->history, config);
  return qs_session_follow_config(self);
}

static gpointer
calibrate(const QsWorkInput *input, const QsJob *job, GError **error)
{
  const QsCalibrationOptions options = {input->options.samples, .holds_out = TRUE,
                                        .n_threads = input->options.n_threads};

  return qs_calibrate(input->model, &options, job, error);
}

static guint
accept_calibration(QsSession *self, const QsWorkInput *input, gpointer calibration)
{
  g_autofree char *left_out = qs_describe_left_out(calibration, input->options.samples);

  if (left_out)
    qs_session_emit_note(self, left_out);
  g_clear_pointer(&self->calibration, qs_calibration_unref);
  self->calibration = qs_calibration_ref(calibration);
  /* The edit that asked for it may have been undone meanwhile. */
  self->may_calibrate = TRUE;
  return qs_calibration_fits(self->state.model, self->state.config, NULL)
             ? apply_calibration(self, TRUE)
             : 0;
}

static const QsWorkType calibrate_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_CALIBRATING,
    .run = calibrate,
    .free_result = (GDestroyNotify)qs_calibration_unref,
    .accept = accept_calibration,
    .failure = N_("Cannot Calibrate"),
};

static gboolean
waits_for_ranges(QsSession *self)
{
  const QsState *state = &self->state;
  const QsPreparation preparation = qs_samples_preparation(state->options.samples);

  /* Samples that were read with other options are about to be replaced, or could not be. */
  if (!qs_preparation_fits(&preparation, state->model->graph, &state->config->samples))
    return FALSE;
  return state->inspection->needs_calibration ||
         (state->inspection->wants_calibration && !state->config->calibration);
}

guint
qs_session_calibrate_if_needed(QsSession *self)
{
  const QsState *state = &self->state;

  if (!self->may_calibrate || !state->options.samples || state->activity != QS_ACTIVITY_NONE ||
      self->works[QS_SLOT_INSPECT] || !state->inspection || !waits_for_ranges(self))
    return 0;
  self->may_calibrate = FALSE;
  if (self->calibration)
    return apply_calibration(self, FALSE);
  qs_session_start(self, &calibrate_work, NULL);
  return 0;
}

void
qs_session_calibrate(QsSession *self)
{
  self->may_calibrate = FALSE;
  qs_session_start_activity(self, &calibrate_work, (QsWorkInput){0});
}

typedef struct {
  QsProfile *profile;
  QsInspection *checked; /* NULL on random samples, which show nothing real */
} Measurement;

static void
free_measurement(Measurement *measurement)
{
  g_clear_pointer(&measurement->profile, qs_profile_unref);
  g_clear_pointer(&measurement->checked, qs_inspection_unref);
  g_free(measurement);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Measurement, free_measurement)

/* A part of a job, so that one bar can run through two calls. */
typedef struct {
  const QsJob *whole;
  double start, end;
} Part;

static void
report_part(double fraction, const char *stage, gpointer data)
{
  const Part *part = data;
  qs_job_report(part->whole, part->start + fraction * (part->end - part->start), stage, NULL);
}

static gpointer
profile(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autoptr(Measurement) measurement = g_new0(Measurement, 1);
  QsInspectData data = {input->options.samples, QS_SAMPLES_CHECKED_BY_PROFILE,
                        input->options.n_threads};
  QsProfileOptions options = input->options;
  Part part = {job, 0, data.samples ? 0.85 : 1};
  QsJob step = {job->cancellable, report_part, &part};

  options.earlier = input->earlier;
  measurement->profile = qs_profile(input->model, input->config, &options, &step, error);
  if (!measurement->profile)
    return NULL;
  if (!data.samples)
    return g_steal_pointer(&measurement);
  part = (Part){job, part.end, 1};
  measurement->checked = qs_inspect_with_data(input->model, input->config, &data, &step, error);
  return measurement->checked ? g_steal_pointer(&measurement) : NULL;
}

/* Accuracy on other samples, or against another model, is no measure of an edit. */
static gboolean
is_judged_alike(const QsProfileOptions *a, const QsProfileOptions *b)
{
  return a->samples == b->samples && a->max_samples == b->max_samples &&
         a->reference == b->reference;
}

static guint
accept_profile(QsSession *self, const QsWorkInput *input, gpointer result)
{
  QsState *state = &self->state;
  Measurement *measurement = result;

  g_clear_pointer(&state->profile, qs_profile_unref);
  g_clear_pointer(&self->checked, qs_inspection_unref);
  state->profile = g_steal_pointer(&measurement->profile);
  self->checked = g_steal_pointer(&measurement->checked);
  qs_work_input_clear(&self->profiled);
  qs_work_input_copy(input, &self->profiled);
  return QS_CHANGE_PROFILE | QS_CHANGE_FRESH |
         (is_checked(self) ? accept_inspection(self, input, self->checked) : 0);
}

static const QsWorkType profile_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_PROFILING,
    .run = profile,
    .free_result = (GDestroyNotify)free_measurement,
    .accept = accept_profile,
    .failure = N_("Cannot Profile the Model"),
};

void
qs_session_profile(QsSession *self)
{
  gboolean compares = is_judged_alike(&self->profiled.options, &self->state.options);

  qs_session_start_activity(self, &profile_work,
                            (QsWorkInput){.earlier = compares ? self->state.profile : NULL});
}

static gpointer
write_model(const QsWorkInput *input, const QsJob *job, GError **error)
{
  const QsExportOptions options = {input->form, input->options.samples, input->options.n_threads};

  return qs_export(input->model, input->config, &options, input->path, job, error);
}

guint
qs_session_accept_export(QsSession *self, const QsWorkInput *input, gpointer result)
{
  qs_session_emit_file_notice(self, _("Exported %s"), input->path);
  return 0;
}

/* The worst finding comes first. */
static guint
accept_model_export(QsSession *self, const QsWorkInput *input, gpointer result)
{
  const QsExportScore *score = result;
  const QsInspection *inspection = self->state.inspection;
  gboolean has_findings = inspection && inspection->findings->len > 0;
  const QsFinding *worst = has_findings ? inspection->findings->pdata[0] : NULL;
  g_autofree char *text = NULL;

  if (has_findings && worst->severity == QS_SEVERITY_ERROR) {
    text = g_strdup_printf(_("The exported model still has an error: %s."), worst->title);
    qs_session_emit_note(self, text);
  } else if (qs_state_can_saturate(&self->state)) {
    qs_session_emit_note(self, _("The exported model can saturate on AVX2. “Repair the "
                                 "Model” among the findings cures that."));
  }
  if (score->n_samples == 0)
    return qs_session_accept_export(self, input, result);

  g_autofree char *name = g_filename_display_basename(input->path);
  g_autofree char *sqnr = qs_format_db(score->sqnr_db, 1);
  g_autofree char *notice =
      g_strdup_printf(score->is_judged_on_seen
                          ? _("Exported %s: %s against the source, on the calibration’s samples")
                          : _("Exported %s: %s against the source"),
                      name, sqnr);
  qs_session_emit_notice(self, notice);
  return 0;
}

static const QsWorkType export_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_EXPORTING,
    .run = write_model,
    .free_result = (GDestroyNotify)qs_export_score_free,
    .accept = accept_model_export,
    .failure = N_("Cannot Export the Model"),
};

void
qs_session_export(QsSession *self, const char *path, QsExportForm form)
{
  qs_session_start_activity(self, &export_work, (QsWorkInput){.path = (char *)path, .form = form});
}

void
qs_session_cancel(QsSession *self)
{
  if (self->state.activity == QS_ACTIVITY_TUNING) {
    qs_work_interrupt(self->works[QS_SLOT_ACTIVITY]);
    return;
  }
  if (self->state.activity == QS_ACTIVITY_CALIBRATING)
    self->may_calibrate = FALSE;
  qs_session_abandon(self, QS_SLOT_ACTIVITY);
  qs_session_emit_changed(self, qs_session_calibrate_if_needed(self));
}
