#include "core/analysis/profile/profile-private.h"

#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/calibration/split.h"
#include "core/analysis/common/configured-model.h"
#include "core/analysis/common/imitation.h"
#include "core/analysis/common/status.h"
#include "core/analysis/repair.h"
#include "core/targets/saturation.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define N_RANDOM_SAMPLES 4
/* Rough lengths of the phases in runs of the model, for an even progress bar. */
#define RUNS_PER_JUDGED_SAMPLE 5.0
#define RUNS_FOR_TIMING 40.0

const char *
qs_run_kind_name(QsRunKind kind)
{
  static const char *const names[] = {"unfused", "target", "builtin"};

  return names[kind];
}

const char *
qs_work_kind_name(QsWorkKind kind)
{
  static const char *const names[] = {"integer", "float", "conversion"};

  return names[kind];
}

static void
clear_step(gpointer data)
{
  g_array_unref(((QsStepProfile *)data)->nodes);
}

static QsProfile *
blank_profile_new(QsModel *model, const QsConfig *config)
{
  QsProfile *profile = g_atomic_rc_box_new0(QsProfile);

  profile->model = qs_model_ref(model);
  profile->config = qs_config_copy(config);
  profile->isa = qs_runtime_isa(NULL);
  profile->repaired.latency_ms = NAN;
  profile->nodes = g_new0(QsNodeProfile, model->graph->nodes->len + 1);
  profile->uncompared = g_new0(QsUncompared, model->graph->outputs->len + 1);
  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++) {
    profile->runs[kind].steps = g_array_new(FALSE, FALSE, sizeof(QsStepProfile));
    g_array_set_clear_func(profile->runs[kind].steps, clear_step);
  }
  return profile;
}

static QsProfile *
dup_without_times(const QsProfile *profile)
{
  QsProfile *copy = blank_profile_new(profile->model, profile->config);

  copy->target = g_strdup(profile->target);
  copy->n_threads = profile->n_threads;
  copy->emulate_saturation = profile->emulate_saturation;
  copy->runs[QS_RUN_TARGET].sqnr_db = profile->runs[QS_RUN_TARGET].sqnr_db;
  for (guint i = 0; i < profile->model->graph->nodes->len; i++) {
    const QsNodeProfile *node = &profile->nodes[i];
    copy->nodes[i] =
        (QsNodeProfile){node->precision, node->ran, .sqnr_db = node->sqnr_db,
                        .local_sqnr_db = node->local_sqnr_db, .measured_at = node->measured_at};
  }
  return copy;
}

static QsProfile *
profile_new(QsModel *model, const QsConfig *config, const QsTargetChoice *target,
            const QsProfileOptions *options, const QsSamples *samples)
{
  QsProfile *profile = blank_profile_new(model, config);

  profile->target = qs_target_choice_to_string(target);
  profile->reference = options->reference ? g_strdup(options->reference->path) : NULL;
  profile->n_threads = MAX(options->n_threads, 1);
  profile->n_runs = options->n_runs;
  profile->emulate_saturation = options->emulate_saturation;
  profile->n_samples = qs_samples_count_up_to(samples, options->max_samples);
  profile->random_samples = qs_samples_are_random(samples);
  profile->earlier = options->earlier ? dup_without_times(options->earlier) : NULL;
  return profile;
}

QsProfile *
qs_profile_ref(QsProfile *profile)
{
  return g_atomic_rc_box_acquire(profile);
}

static void
clear_profile(gpointer data)
{
  QsProfile *profile = data;

  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++)
    g_array_unref(profile->runs[kind].steps);
  g_free(profile->nodes);
  g_free(profile->uncompared);
  g_free(profile->target);
  g_free(profile->reference);
  g_clear_pointer(&profile->earlier, qs_profile_unref);
  qs_config_unref(profile->config);
  qs_model_unref(profile->model);
}

void
qs_profile_unref(QsProfile *profile)
{
  g_atomic_rc_box_release_full(profile, clear_profile);
}

/* Returns: (transfer full): those of @samples that are to judge the model */
static QsSamples *
choose_judges(QsProfile *profile, const QsConfig *config, const QsConfigured *configured,
              QsSamples *samples, const QsJob *job, GError **error)
{
  gboolean is_fitted = qs_configured_is_fitted(profile->model->graph, configured);
  QsSamples *judges =
      qs_samples_dup_unseen(samples, is_fitted ? config->calibration : NULL, profile->n_samples,
                            &profile->is_judged_on_seen, job, error);

  if (!judges)
    return NULL;
  profile->n_samples = qs_samples_count(judges);
  profile->is_held_out = is_fitted && config->calibration && config->calibration->seen->len > 0 &&
                         !profile->is_judged_on_seen;
  return judges;
}

/* @owned: receives the runners, of which some serve twice */
static gboolean
make_runners(QsProfiling *profiling, const QsConfigured *configured, const QsTargetChoice *target,
             const QsModel *reference, GPtrArray *owned, const QsJob *job, GError **error)
{
  const QsModel *model = profiling->profile->model;
  const QsTargetChoice targets[QS_N_RUNS] = {{&qs_target_unfused}, *target, {&qs_target_builtin}};
  guint n_threads = profiling->profile->n_threads;

  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++) {
    if (kind == QS_RUN_BUILTIN && target->target == &qs_target_builtin &&
        !profiling->profile->emulate_saturation) {
      profiling->runners[kind] = profiling->runners[QS_RUN_TARGET];
      continue;
    }
    profiling->runners[kind] =
        qs_runner_new(model, configured->graph, &targets[kind], n_threads, job, error);
    if (!profiling->runners[kind])
      return FALSE;
    g_ptr_array_add(owned, profiling->runners[kind]);
  }
  if (profiling->profile->emulate_saturation)
    qs_graph_mark_saturation(profiling->runners[QS_RUN_TARGET]->graph);

  if (!reference && !configured->differs) {
    profiling->reference = profiling->runners[QS_RUN_UNFUSED];
    return TRUE;
  }
  if (!reference)
    reference = model;
  profiling->reference = qs_runner_new(reference, reference->graph, NULL, n_threads, job, error);
  if (profiling->reference)
    g_ptr_array_add(owned, profiling->reference);
  return profiling->reference != NULL;
}

static void
copy_precisions(QsProfile *profile, const QsConfigured *configured, const QsTarget *target,
                const QsGraph *fused)
{
  g_autofree QsNodeStatus *statuses =
      qs_describe_nodes(profile->model->graph, configured, target, fused);

  for (guint i = 0; i < profile->model->graph->nodes->len; i++) {
    profile->nodes[i].precision = statuses[i].precision;
    profile->nodes[i].ran = statuses[i].ran;
  }
}

QsRunner *
qs_profile_rebuild_target(const QsProfile *profile, const QsJob *job, GError **error)
{
  const QsTargetChoice *target = &profile->config->parsed_target;

  g_autoptr(QsConfigured) configured =
      qs_model_apply_calibrated(profile->model, profile->config, job, error);
  QsRunner *runner = configured ? qs_runner_new(profile->model, configured->graph, target,
                                                profile->n_threads, job, error)
                                : NULL;
  if (!runner)
    return NULL;
  if (profile->emulate_saturation)
    qs_graph_mark_saturation(runner->graph);
  qs_imitate_runtime(target, runner->graph);
  return runner;
}

/* Replaces the target's runner with one that imitates the runtime, and adds the earlier and the
 * repaired one. @samples: all that were given, as a repair would get them */
static gboolean
prepare_timing(QsProfiling *profiling, const QsConfig *config, const QsConfigured *configured,
               const QsTargetChoice *target, QsSamples *samples, GPtrArray *owned, const QsJob *job,
               GError **error)
{
  QsModel *model = profiling->profile->model;
  guint n_threads = profiling->profile->n_threads;
  const QsJob quiet = {job ? job->cancellable : NULL};
  const QsInspectData data = {profiling->profile->random_samples ? NULL : samples, 0, n_threads};

  if (target->target->timing) {
    QsRunner *exact = profiling->runners[QS_RUN_TARGET];
    profiling->runners[QS_RUN_TARGET] = qs_runner_dup_for_timing(exact, target);
    g_ptr_array_add(owned, profiling->runners[QS_RUN_TARGET]);
    g_ptr_array_remove(owned, exact);
  }
  if (profiling->profile->earlier) {
    profiling->earlier = qs_profile_rebuild_target(profiling->profile->earlier, &quiet, error);
    if (!profiling->earlier)
      return FALSE;
    g_ptr_array_add(owned, profiling->earlier);
  }

  g_autoptr(QsConfig) repaired_config = qs_repair_all(model, config, &data, &quiet, error);
  if (!repaired_config || repaired_config->repairs->len == config->repairs->len)
    return repaired_config != NULL;

  g_autoptr(QsConfigured) repaired =
      qs_model_apply_calibrated(model, repaired_config, &quiet, error);
  profiling->repaired =
      repaired ? qs_runner_new(model, repaired->graph, target, n_threads, &quiet, error) : NULL;
  if (!profiling->repaired)
    return FALSE;
  g_ptr_array_add(owned, profiling->repaired);
  qs_imitate_runtime(target, profiling->repaired->graph);
  return TRUE;
}

static gboolean
measure(QsProfile *profile, QsConfig *config, const QsTargetChoice *target,
        const QsModel *reference, QsSamples *samples, const QsJob *job, GError **error)
{
  double judging = RUNS_PER_JUDGED_SAMPLE * profile->n_samples;
  double calibrating = qs_samples_count(samples);
  double total = calibrating + judging + RUNS_FOR_TIMING;
  QsSubJob part;

  const QsCalibration *given = config->calibration;
  const QsCalibrationOptions fitting = {samples, TRUE, .n_threads = profile->n_threads};
  /* Random numbers must stand in where nothing runs without ranges, and are of no other use. */
  if ((!profile->random_samples || qs_needs_calibration(profile->model, config)) &&
      !qs_calibrate_if_needed(profile->model, config, &fitting,
                              qs_sub_job_init(&part, job, 0, calibrating / total), error))
    return FALSE;

  const QsJob quiet = {job ? job->cancellable : NULL};
  g_autoptr(QsConfigured) configured =
      qs_model_apply_calibrated(profile->model, config, &quiet, error);
  g_autoptr(QsSamples) judges =
      configured ? choose_judges(profile, config, configured, samples, job, error) : NULL;
  if (!judges)
    return FALSE;

  g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)qs_runner_free);
  QsProfiling profiling = {profile, judges, configured->precisions};
  if (!make_runners(&profiling, configured, target, reference, owned, job, error))
    return FALSE;
  copy_precisions(profile, configured, target->target, profiling.runners[QS_RUN_TARGET]->graph);

  double start = config->calibration != given ? calibrating / total : 0;
  double end = start + (1 - start) * judging / (judging + RUNS_FOR_TIMING);
  return qs_profile_accuracy(&profiling, qs_sub_job_init(&part, job, start, end), error) &&
         prepare_timing(&profiling, config, configured, target, samples, owned, job, error) &&
         qs_profile_latency(&profiling, qs_sub_job_init(&part, job, end, 1), error);
}

QsProfile *
qs_profile(QsModel *model, const QsConfig *config, const QsProfileOptions *options,
           const QsJob *job, GError **error)
{
  const QsTargetChoice *target = &config->parsed_target;

  if (!qs_job_report(job, 0, _("Preparing"), error))
    return NULL;

  g_autoptr(QsSamples) samples = options->samples
                                     ? qs_samples_ref(options->samples)
                                     : qs_samples_new_random(model->graph, N_RANDOM_SAMPLES, error);
  if (!samples) {
    g_prefix_error(error, "%s: ", model->path);
    return NULL;
  }

  g_autoptr(QsProfile) profile = profile_new(model, config, target, options, samples);
  if (!measure(profile, profile->config, target, options->reference, samples, job, error))
    return NULL;
  return g_steal_pointer(&profile);
}
