#include "core/analysis/profile/profile-private.h"

#include "core/analysis/errors/node-errors.h"
#include "core/analysis/errors/reference.h"
#include "core/graph/text.h"

#include <glib/gi18n-lib.h>

typedef struct {
  const QsProfiling *profiling;
  QsNodeErrors *node_errors;
  guint n_outputs;
  QsOutputError *output_errors; /* for each run, for each output */
  guint sample;
  QsAgreement *agreement;
} Judging;

/* @actual: real numbers */
static gboolean
judge_outputs(const Judging *judging, guint run, const GPtrArray *actual, const GPtrArray *expected,
              GError **error)
{
  const QsRunKind *kind = ((QsRunProfile *)judging->profiling->profile->runs->pdata[run])->kind;
  const QsRunner *runner = qs_profiling_runner(judging->profiling, kind);

  for (guint i = 0; i < judging->n_outputs; i++) {
    const QsValue *output = runner ? runner->planned_graph->outputs->pdata[i] : NULL;
    const QsTensor *ours = actual->pdata[i], *theirs = expected->pdata[i];
    QsUncompared *uncompared = &judging->profiling->profile->uncompared[i];

    if (output && ours->count != theirs->count && qs_shape_is_static(&output->type.shape))
      return qs_fail_on_port(runner->model, judging->profiling->judge->model, output, error);
    if (!qs_add_output_error(&judging->output_errors[run * judging->n_outputs + i], ours, theirs) &&
        kind == &qs_run_target && uncompared->n_samples++ == 0)
      uncompared->first_sample = judging->sample;
  }
  return TRUE;
}

/* The runs of which only the outputs are judged. They need nothing from the others, and nothing is
 * timed yet, so they go on a thread of their own. */
typedef struct {
  const QsProfiling *profiling;
  const GPtrArray *feeds;
  QsJob job;
} PlainRuns;

/* Returns: (nullable): a GError */
static gpointer
do_plain_runs(gpointer data)
{
  const PlainRuns *runs = data;
  const QsProfiling *profiling = runs->profiling;
  GError *error = NULL;

  for (guint i = 0; !error && i < profiling->owned->len; i++) {
    QsRunner *runner = ((QsSubject *)profiling->owned->pdata[i])->runner;
    if (runner && runner != qs_profiling_runner(profiling, &qs_run_target) &&
        runner != profiling->judge)
      qs_runner_run(runner, runs->feeds, NULL, &runs->job, &error);
  }
  return error;
}

static gboolean
do_observed_runs(const Judging *judging, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  const QsProfiling *profiling = judging->profiling;
  QsRunner *target = qs_profiling_runner(profiling, &qs_run_target);
  QsRunHooks keep = {qs_node_errors_keep_reference, judging->node_errors};
  QsRunHooks accumulated = {qs_node_errors_measure_accumulated, judging->node_errors};
  QsRunHooks local = {qs_node_errors_measure_local, judging->node_errors};
  g_autoptr(GPtrArray) reference_feeds =
      qs_adapt_feeds(target->model, profiling->judge->model, feeds, error);

  return reference_feeds && qs_runner_run(profiling->judge, reference_feeds, &keep, job, error) &&
         qs_runner_run(target, feeds, &local, job, error) &&
         qs_runner_run(target, feeds, &accumulated, job, error);
}

static gboolean
do_own_runs(const Judging *judging, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  PlainRuns plain = {judging->profiling, feeds, {job ? job->cancellable : NULL}};
  GThread *thread = g_thread_new("plain-runs", do_plain_runs, &plain);
  gboolean succeeded = do_observed_runs(judging, feeds, job, error);
  g_autoptr(GError) plain_error = g_thread_join(thread);

  if (succeeded && plain_error) {
    g_propagate_error(error, g_steal_pointer(&plain_error));
    return FALSE;
  }
  return succeeded;
}

/* @from_engine: (nullable) (transfer none) */
static gboolean
judge_runs(const Judging *judging, GPtrArray *feeds, GPtrArray *from_engine, GError **error)
{
  const QsProfiling *profiling = judging->profiling;
  const GPtrArray *runs = profiling->profile->runs;
  g_autoptr(GPtrArray) expected =
      qs_reference_dup_outputs(profiling->judge, profiling->profile->model, error);
  g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  QsAgreementSample sample = {feeds, from_engine};

  for (guint i = 0; expected && i < runs->len; i++) {
    const QsRunKind *kind = ((QsRunProfile *)runs->pdata[i])->kind;
    const QsRunner *runner = qs_profiling_runner(profiling, kind);
    GPtrArray *actual =
        runner ? qs_runner_dup_real_outputs(runner, error) : g_ptr_array_ref(from_engine);
    if (!actual)
      return FALSE;
    g_ptr_array_add(results, actual);
    if (!judge_outputs(judging, i, actual, expected, error))
      return FALSE;
    if (kind == &qs_run_target)
      sample.predicted = actual;
    else if (runner)
      sample.others[kind == &qs_run_builtin] = actual;
  }
  if (expected && from_engine)
    qs_agreement_add(judging->agreement, &sample);
  return expected != NULL;
}

/* The engine computes while we do. */
static gboolean
judge_sample(const Judging *judging, GPtrArray *feeds, const QsJob *job, GError **error)
{
  const QsSubject *engine = qs_profiling_subject(judging->profiling, &qs_run_engine);

  if (!engine)
    return do_own_runs(judging, feeds, job, error) && judge_runs(judging, feeds, NULL, error);
  if (!qs_engine_session_start(engine->session, feeds, job, error))
    return FALSE;

  gboolean ran = do_own_runs(judging, feeds, job, error);
  g_autoptr(GPtrArray) outputs = qs_engine_session_finish(engine->session, job, ran ? error : NULL);
  if (!ran || !outputs)
    return FALSE;
  qs_outputs_make_real(engine->model->graph, outputs);
  return judge_runs(judging, feeds, outputs, error);
}

static gboolean
report_sample(const QsProfile *profile, guint index, const QsJob *job, GError **error)
{
  g_autofree char *stage =
      g_strdup_printf(_("Measuring accuracy: sample %u of %u"), index + 1, profile->n_samples);

  return qs_job_report(job, (double)index / profile->n_samples, stage, error);
}

gboolean
qs_profile_accuracy(const QsProfiling *profiling, QsAgreement *agreement, const QsJob *job,
                    GError **error)
{
  QsProfile *profile = profiling->profile;
  guint n_outputs = profile->model->graph->outputs->len;
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(profiling->samples);
  g_autoptr(QsNodeErrors) node_errors =
      qs_node_errors_new(qs_profiling_runner(profiling, &qs_run_target),
                         profiling->configured->precisions, profiling->judge);
  g_autofree QsOutputError *output_errors =
      g_new0(QsOutputError, (gsize)profile->runs->len * n_outputs + 1);

  for (guint i = 0; i < profile->n_samples; i++) {
    if (!report_sample(profile, i, job, error))
      return FALSE;

    Judging judging = {profiling,
                       node_errors,
                       n_outputs,
                       output_errors,
                       qs_samples_original_index(profiling->samples, i),
                       agreement};
    g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
    if (!feeds || !judge_sample(&judging, feeds, job, error))
      return FALSE;
  }

  qs_node_errors_report(node_errors, profile->nodes);
  for (gsize run = 0; run < profile->runs->len; run++)
    ((QsRunProfile *)profile->runs->pdata[run])->sqnr_db =
        qs_worst_sqnr(&output_errors[run * n_outputs], n_outputs);
  if (profiling->engine && profiling->judge != qs_profiling_runner(profiling, &qs_run_unfused))
    agreement->shortfall_db = qs_profile_run(profile, &qs_run_target)->sqnr_db -
                              qs_profile_run(profile, &qs_run_engine)->sqnr_db;
  return TRUE;
}

gboolean
qs_profile_engine_accuracy(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  QsProfile *profile = profiling->profile;
  const QsSubject *judge = qs_profiling_subject(profiling, &qs_run_float);
  QsEngineSession *session = qs_profiling_subject(profiling, &qs_run_engine)->session;
  guint n_outputs = profile->model->graph->outputs->len;
  g_autofree QsOutputError *errors = g_new0(QsOutputError, n_outputs + 1);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(profiling->samples);

  for (guint i = 0; judge && !profile->is_float && i < profile->n_samples; i++) {
    g_autoptr(GPtrArray) feeds =
        report_sample(profile, i, job, error) ? qs_sample_reader_next(reader, error) : NULL;
    g_autoptr(GPtrArray) adapted =
        feeds ? qs_adapt_feeds(profile->model, judge->model, feeds, error) : NULL;
    g_autoptr(GPtrArray) theirs =
        adapted ? qs_engine_session_run(judge->session, adapted, job, error) : NULL;
    g_autoptr(GPtrArray) expected =
        theirs ? qs_adapt_outputs(profile->model, judge->model, theirs, error) : NULL;
    g_autoptr(GPtrArray) actual =
        expected ? qs_engine_session_run(session, feeds, job, error) : NULL;
    if (!actual)
      return FALSE;
    qs_outputs_make_real(profile->model->graph, actual);
    for (guint k = 0; k < n_outputs; k++)
      qs_add_output_error(&errors[k], actual->pdata[k], expected->pdata[k]);
  }
  qs_profile_run(profile, &qs_run_engine)->sqnr_db = qs_worst_sqnr(errors, n_outputs);
  return TRUE;
}

char *
qs_profile_dup_warning(const QsProfile *profile)
{
  const GPtrArray *outputs = profile->model->graph->outputs;
  g_autoptr(GString) text = g_string_new(NULL);
  guint count = 0;

  for (guint i = 0; i < outputs->len; i++) {
    const QsUncompared *uncompared = &profile->uncompared[i];
    if (uncompared->n_samples == 0 || count++ > 0)
      continue;

    g_autofree char *name = qs_text_printable(((const QsValue *)outputs->pdata[i])->name);
    g_string_printf(text,
                    _("The output “%s” is not compared on %u of %u samples, first on sample %u "
                      "(counted from 0): the reference gives only NaN, infinities or masks there."),
                    name, uncompared->n_samples, profile->n_samples, uncompared->first_sample);
  }
  if (count > 1) {
    g_string_append_c(text, ' ');
    g_string_append_printf(text,
                           g_dngettext(GETTEXT_PACKAGE, "%u more output has such samples.",
                                       "%u more outputs have such samples.", count - 1),
                           count - 1);
  }
  return count > 0 ? g_strdup(text->str) : NULL;
}
