/* Sensitivity, and the tuner with its candidates. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "core/targets/target.h"

static gpointer
measure_sensitivity(const QsWorkInput *input, const QsJob *job, GError **error)
{
  QsSensitivityOptions options = {
      .samples = input->options.samples,
      .n_threads = input->options.n_threads,
  };

  return qs_measure_sensitivity(input->model, input->config, &options, job, error);
}

static guint
accept_sensitivity(QsSession *self, const QsWorkInput *input, gpointer sensitivity)
{
  g_clear_pointer(&self->state.sensitivity, qs_sensitivity_unref);
  self->state.sensitivity = qs_sensitivity_ref(sensitivity);
  qs_work_input_clear(&self->probed);
  qs_work_input_copy(input, &self->probed);
  return QS_CHANGE_SENSITIVITY | QS_CHANGE_FRESH;
}

static const QsWorkType sensitivity_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_PROBING,
    .run = measure_sensitivity,
    .free_result = (GDestroyNotify)qs_sensitivity_unref,
    .accept = accept_sensitivity,
    .failure = N_("Cannot Measure the Sensitivity"),
};

void
qs_session_measure_sensitivity(QsSession *self)
{
  qs_session_start_activity(self, &sensitivity_work, (QsWorkInput){0});
}

typedef struct {
  QsGoal goal;
  QsSamples *labelled; /* (nullable) */
} Request;

static void
clear_request(gpointer request)
{
  g_clear_pointer(&((Request *)request)->labelled, qs_samples_unref);
}

static void
post_candidate(QsCandidate *candidate, gpointer job)
{
  qs_work_post(job, qs_candidate_ref(candidate), (GDestroyNotify)qs_candidate_unref);
}

static gpointer
tune(const QsWorkInput *input, const QsJob *job, GError **error)
{
  const Request *request = input->request;
  QsTuneOptions options = {
      .samples = request->labelled ? request->labelled : input->options.samples,
      .metric = request->goal.metric,
      .budget = request->goal.budget,
      .objective = request->goal.objective,
      .n_threads = input->options.n_threads,
      .found = post_candidate,
      .user_data = (gpointer)job,
  };

  return qs_tune(input->model, input->candidate, &options, job, error);
}

static guint
accept_candidate(QsSession *self, gpointer data)
{
  GPtrArray *candidates = self->state.tuning.candidates;
  QsCandidate *candidate = qs_candidate_ref(data);

  if (candidate->index < candidates->len)
    g_ptr_array_remove_index(candidates, candidate->index);
  g_ptr_array_insert(candidates, (int)MIN(candidate->index, candidates->len), candidate);
  return QS_CHANGE_TUNING;
}

/* The best is applied at once, unless the user has made other edits meanwhile. */
static guint
accept_tuning(QsSession *self, const QsWorkInput *input, gpointer data)
{
  const QsTuneResult *result = data;
  QsTuningState *tuning = &self->state.tuning;
  g_autofree char *warning = qs_tune_dup_warning(
      &(QsTuneOptions){.metric = tuning->goal.metric, .budget = tuning->goal.budget}, result);
  gboolean applies =
      result->best->keeps_budget && qs_config_equal(input->config, self->state.config);

  g_ptr_array_set_size(tuning->candidates, 0);
  for (guint i = 0; i < result->candidates->len; i++)
    accept_candidate(self, result->candidates->pdata[i]);
  tuning->best = result->best;
  tuning->was_cancelled = result->cancelled;
  if (applies) {
    qs_session_apply_candidate(self, result->best);
    qs_session_emit_notice(self, result->cancelled ? _("Applied the best candidate so far")
                                                   : _("Applied the best candidate"));
  }
  if (warning && (!result->cancelled || !result->best->keeps_budget))
    qs_session_emit_note(self, warning);
  return QS_CHANGE_TUNING;
}

static const QsWorkType tune_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_TUNING,
    .run = tune,
    .free_result = (GDestroyNotify)qs_tune_result_free,
    .accept = accept_tuning,
    .accept_posted = accept_candidate,
    .failure = N_("Cannot Tune the Model"),
};

static const QsNodeChoice *
find_choice(const QsConfig *config, const char *id)
{
  const QsNodeChoice *choice = g_hash_table_lookup(config->nodes_by_id, id);
  return choice && !choice->only_options ? choice : NULL;
}

static gboolean
rules_equal(const QsRule *a, const QsRule *b)
{
  return a->precision == b->precision && g_strcmp0(a->match, b->match) == 0 &&
         (a->ops && b->ops ? g_strv_equal((const char *const *)a->ops, (const char *const *)b->ops)
                           : a->ops == b->ops);
}

/* The tuner puts its rules before the user's. */
static void
drop_tuned_rules(QsSession *self, GPtrArray *rules)
{
  const GPtrArray *applied = self->applied->rules;
  guint count = 0;

  while (count + self->applied_pins->rules->len < MIN(applied->len, rules->len) &&
         rules_equal(rules->pdata[count], applied->pdata[count]))
    count++;
  g_ptr_array_remove_range(rules, 0, count);
}

QsConfig *
qs_session_dup_pins(QsSession *self)
{
  QsConfig *pins = qs_config_copy(self->state.config);

  if (!self->applied)
    return pins;
  drop_tuned_rules(self, pins->rules);
  for (guint i = self->applied->nodes->len; i-- > 0;) {
    const QsNodeChoice *tuned = g_ptr_array_index(self->applied->nodes, i);
    const QsNodeChoice *now = find_choice(pins, tuned->id);

    if (now && now->precision == tuned->precision && !find_choice(self->applied_pins, tuned->id))
      qs_config_unset_node(pins, tuned->id);
  }
  return pins;
}

/* Options stay, since the tuner does not choose them. */
static void
drop_pins(QsConfig *config, const QsConfig *original)
{
  for (guint i = original->nodes->len; i-- > 0;)
    qs_config_unset_node(config, ((QsNodeChoice *)original->nodes->pdata[i])->id);
  for (guint i = config->rules->len; i-- > 0;) {
    QsRule *rule = g_ptr_array_index(config->rules, i);

    rule->only_options = TRUE;
    if (qs_quant_options_are_unset(&rule->options))
      g_ptr_array_remove_index(config->rules, i);
  }
}

void
qs_session_tune(QsSession *self, const QsGoal *goal)
{
  QsSamples *labelled = self->state.labelled;
  Request request = {*goal, labelled ? qs_samples_ref(labelled) : NULL};
  QsConfig *pins = qs_session_dup_pins(self);
  QsTuningState *tuning = &self->state.tuning;

  if (!goal->keeps_pins)
    drop_pins(pins, self->state.config);
  g_ptr_array_set_size(tuning->candidates, 0);
  *tuning = (QsTuningState){*goal, tuning->candidates};
  qs_session_start_activity(self, &tune_work,
                            (QsWorkInput){.candidate = pins,
                                          .request = g_atomic_rc_box_dup(sizeof request, &request),
                                          .clear_request = clear_request});
  qs_work_input_clear(&self->tuned);
  qs_work_input_copy(qs_work_get_input(self->works[QS_SLOT_ACTIVITY]), &self->tuned);
  qs_config_unref(pins);
  qs_session_emit_changed(self, QS_CHANGE_TUNING | QS_CHANGE_FRESH);
}

void
qs_session_apply_candidate(QsSession *self, const QsCandidate *candidate)
{
  g_clear_pointer(&self->applied, qs_config_unref);
  g_clear_pointer(&self->applied_pins, qs_config_unref);
  self->applied = qs_config_copy(candidate->config);
  self->applied_pins = qs_config_copy(self->tuned.candidate);
  qs_session_edit(self, qs_config_copy(candidate->config));
}

/* A candidate spells out the target that its pins left to the default. */
static gboolean
have_same_target(const QsConfig *a, const QsConfig *b)
{
  QsTargetChoice first, second;

  return qs_target_parse(a->target, &first, NULL) && qs_target_parse(b->target, &second, NULL) &&
         first.target == second.target && first.version == second.version &&
         first.options == second.options;
}

guint
qs_session_update_staleness(QsSession *self)
{
  QsState *state = &self->state;
  gboolean was_stale = state->sensitivity_is_stale;

  state->sensitivity_is_stale =
      state->sensitivity && (self->probed.options.samples != state->options.samples ||
                             !qs_config_equal(self->probed.config, state->config));
  state->tuning.is_stale =
      self->tuned.config && (self->tuned.options.samples != state->options.samples ||
                             self->tuned.options.reference != state->options.reference ||
                             !have_same_target(self->tuned.config, state->config));
  return was_stale != state->sensitivity_is_stale ? QS_CHANGE_SENSITIVITY : 0;
}

void
qs_session_forget_tuning(QsSession *self)
{
  QsTuningState *tuning = &self->state.tuning;

  g_ptr_array_set_size(tuning->candidates, 0);
  *tuning = (QsTuningState){tuning->goal, tuning->candidates};
  g_clear_pointer(&self->state.sensitivity, qs_sensitivity_unref);
  g_clear_pointer(&self->applied, qs_config_unref);
  g_clear_pointer(&self->applied_pins, qs_config_unref);
  qs_work_input_clear(&self->probed);
  qs_work_input_clear(&self->tuned);
}
