/* The ways in which a profile runs the model: a function and a row each. */
#include "core/analysis/profile/profile-private.h"

#include "core/analysis/common/configured-model.h"
#include "core/analysis/repair.h"
#include "core/targets/saturation.h"

#include <glib/gi18n-lib.h>
#include <math.h>

static QsRunner *
open_for(const QsProfiling *profiling, const QsTargetChoice *target, const QsJob *job,
         GError **error)
{
  return qs_runner_new(profiling->profile->model, profiling->configured->graph, target,
                       profiling->profile->n_threads, job, error);
}

static QsRunner *
open_unfused(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  return open_for(profiling, &(QsTargetChoice){&qs_target_unfused}, job, error);
}

static QsRunner *
open_target(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  QsRunner *runner = open_for(profiling, &profiling->target, job, error);

  if (runner && profiling->profile->emulate_saturation)
    qs_graph_mark_saturation(runner->graph);
  return runner;
}

static QsRunner *
open_builtin(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  if (profiling->target.target == &qs_target_builtin && !profiling->profile->emulate_saturation)
    return qs_profiling_runner(profiling, &qs_run_target);
  return open_for(profiling, &(QsTargetChoice){&qs_target_builtin}, job, error);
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
  return runner;
}

static QsRunner *
open_earlier(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  return profiling->earlier ? qs_profile_rebuild_target(profiling->earlier, job, error) : NULL;
}

static QsRunner *
open_repaired(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  const QsProfile *profile = profiling->profile;
  const QsInspectData data = {profile->random_samples ? NULL : profiling->given, 0,
                              profile->n_threads};
  g_autoptr(QsConfig) config = qs_repair_all(profile->model, profile->config, &data, job, error);

  if (!config || config->repairs->len == profile->config->repairs->len)
    return NULL;

  g_autoptr(QsConfigured) repaired = qs_model_apply_calibrated(profile->model, config, job, error);
  return repaired ? qs_runner_new(profile->model, repaired->graph, &profiling->target,
                                  profile->n_threads, job, error)
                  : NULL;
}

const QsRunKind qs_run_unfused = {"unfused", N_("Unfused"), N_("unfused"), TRUE, open_unfused};
const QsRunKind qs_run_target = {"target", N_("As the target fuses"), N_("as the target fuses"),
                                 TRUE, open_target};
const QsRunKind qs_run_builtin = {"builtin", N_("Fully fused"), N_("fully fused"), TRUE,
                                  open_builtin};
const QsRunKind qs_run_earlier = {"earlier", N_("The target before"), N_("the target before"),
                                  FALSE, open_earlier};
const QsRunKind qs_run_repaired = {"repaired", .open = open_repaired};

static const QsRunKind *const kinds[] = {&qs_run_unfused, &qs_run_target, &qs_run_builtin,
                                         &qs_run_earlier, &qs_run_repaired};

static void
clear_step(gpointer data)
{
  g_array_unref(((QsStepProfile *)data)->nodes);
}

static void
add_run(QsProfile *profile, const QsRunKind *kind)
{
  QsRunProfile *run = g_new(QsRunProfile, 1);

  *run = (QsRunProfile){kind, .sqnr_db = NAN,
                        .steps = g_array_new(FALSE, FALSE, sizeof(QsStepProfile)),
                        .nodes = g_new0(QsNodeTime, profile->model->graph->nodes->len + 1)};
  g_array_set_clear_func(run->steps, clear_step);
  g_ptr_array_insert(profile->runs, kind->label ? (int)profile->n_listed++ : -1, run);
}

void
qs_run_profile_free(QsRunProfile *run)
{
  g_array_unref(run->steps);
  g_free(run->nodes);
  g_free(run);
}

gboolean
qs_profile_add_runs(const QsProfiling *profiling, gboolean judged, const QsJob *job, GError **error)
{
  for (guint i = 0; i < G_N_ELEMENTS(kinds); i++) {
    GError *failure = NULL;
    QsRunner *runner =
        kinds[i]->is_judged == judged ? kinds[i]->open(profiling, job, &failure) : NULL;
    if (failure) {
      g_propagate_error(error, failure);
      return FALSE;
    }
    if (!runner)
      continue;
    if (!g_ptr_array_find(profiling->owned, runner, NULL))
      g_ptr_array_add(profiling->owned, runner);
    g_hash_table_insert(profiling->runners, (gpointer)kinds[i], runner);
    add_run(profiling->profile, kinds[i]);
  }
  return TRUE;
}

QsRunProfile *
qs_profile_run(const QsProfile *profile, const QsRunKind *kind)
{
  for (guint i = 0; i < profile->runs->len; i++)
    if (((QsRunProfile *)profile->runs->pdata[i])->kind == kind)
      return profile->runs->pdata[i];
  return NULL;
}
