#include "core/analysis/profile/profile-private.h"

#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/calibration/split.h"
#include "core/analysis/common/configured-model.h"
#include "core/analysis/common/status.h"
#include "core/graph/counted.h"

#include <glib/gi18n-lib.h>

#define N_RANDOM_SAMPLES 4
/* Rough lengths of the phases in runs of the model, for an even progress bar. */
#define RUNS_PER_JUDGED_SAMPLE 5.0
#define RUNS_FOR_TIMING 40.0

const char *
qs_work_kind_name(QsWorkKind kind)
{
  static const char *const names[] = {"integer", "float", "conversion"};

  return names[kind];
}

static QsProfile *
profile_new(QsModel *model, const QsConfig *config, const QsProfileOptions *options,
            const QsSamples *samples)
{
  QsProfile *profile = g_atomic_rc_box_new0(QsProfile);
  guint n_nodes = model->graph->nodes->len + 1;

  profile->model = qs_model_ref(model);
  profile->config = qs_config_copy(config);
  profile->isa = qs_runtime_isa(NULL);
  profile->runs = g_ptr_array_new_with_free_func((GDestroyNotify)qs_run_profile_free);
  profile->nodes = g_new0(QsNodeProfile, n_nodes);
  profile->uncompared = g_new0(QsUncompared, model->graph->outputs->len + 1);
  profile->target = qs_target_choice_to_string(&config->parsed_target);
  profile->reference = options->reference ? g_strdup(options->reference->path) : NULL;
  profile->n_threads = MAX(options->n_threads, 1);
  profile->n_runs = options->n_runs;
  profile->emulate_saturation = options->emulate_saturation;
  profile->n_samples = qs_samples_count_up_to(samples, options->max_samples);
  profile->random_samples = qs_samples_are_random(samples);
  if (options->earlier)
    profile->earlier_nodes = g_memdup2(options->earlier->nodes, n_nodes * sizeof *profile->nodes);
  return profile;
}

static void
clear_profile(QsProfile *profile)
{
  g_ptr_array_unref(profile->runs);
  g_free(profile->nodes);
  g_free(profile->uncompared);
  g_free(profile->target);
  g_free(profile->reference);
  g_free(profile->earlier_nodes);
  qs_config_unref(profile->config);
  qs_model_unref(profile->model);
}

QS_DEFINE_COUNTED(QsProfile, qs_profile, clear_profile)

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

static gboolean
open_reference(QsProfiling *profiling, const QsModel *reference, const QsJob *job, GError **error)
{
  if (!reference && !profiling->configured->differs) {
    profiling->reference = qs_profiling_runner(profiling, &qs_run_unfused);
    return TRUE;
  }
  if (!reference)
    reference = profiling->profile->model;
  profiling->reference =
      qs_runner_new(reference, reference->graph, NULL, profiling->profile->n_threads, job, error);
  if (profiling->reference)
    g_ptr_array_add(profiling->owned, profiling->reference);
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

static gboolean
measure(QsProfile *profile, const QsProfileOptions *options, QsSamples *samples, const QsJob *job,
        GError **error)
{
  QsConfig *config = profile->config;
  const QsTargetChoice *target = &config->parsed_target;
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
  g_autoptr(GHashTable) runners = g_hash_table_new(NULL, NULL);
  QsProfiling profiling = {profile, configured, *target, options->earlier,
                           samples, judges,     runners, .owned = owned};
  if (!qs_profile_add_runs(&profiling, TRUE, job, error) ||
      !open_reference(&profiling, options->reference, job, error))
    return FALSE;
  copy_precisions(profile, configured, target->target,
                  qs_profiling_runner(&profiling, &qs_run_target)->graph);

  double start = config->calibration != given ? calibrating / total : 0;
  double end = start + (1 - start) * judging / (judging + RUNS_FOR_TIMING);
  if (!qs_profile_accuracy(&profiling, qs_sub_job_init(&part, job, start, end), error))
    return FALSE;
  return qs_profile_add_runs(&profiling, FALSE, &quiet, error) &&
         qs_profile_latency(&profiling, qs_sub_job_init(&part, job, end, 1), error);
}

QsProfile *
qs_profile(QsModel *model, const QsConfig *config, const QsProfileOptions *options,
           const QsJob *job, GError **error)
{
  if (!qs_job_report(job, 0, _("Preparing"), error))
    return NULL;

  g_autoptr(QsSamples) samples = options->samples
                                     ? qs_samples_ref(options->samples)
                                     : qs_samples_new_random(model->graph, N_RANDOM_SAMPLES, error);
  if (!samples) {
    g_prefix_error(error, "%s: ", model->path);
    return NULL;
  }

  g_autoptr(QsProfile) profile = profile_new(model, config, options, samples);
  if (!measure(profile, options, samples, job, error))
    return NULL;
  if (options->earlier)
    qs_profile_run(profile, &qs_run_earlier)->sqnr_db =
        qs_profile_run(options->earlier, &qs_run_target)->sqnr_db;
  return g_steal_pointer(&profile);
}
