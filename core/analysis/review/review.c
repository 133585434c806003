#include "core/analysis/calibration/split.h"
#include "core/analysis/common/configured-model.h"
#include "core/analysis/errors/stand-in.h"
#include "core/analysis/export.h"
#include "core/analysis/review/answers.h"
#include "core/graph/counted.h"
#include "core/graph/text.h"
#include "core/metrics/evaluation.h"
#include "core/targets/saturation.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Each takes dozens of runs of both models. */
#define MAX_SHOWN_TEXTS 8
#define MAX_NAME_LENGTH 200

typedef struct {
  const QsModel *model;
  const QsConfig *config;
  const QsReviewOptions *options;
  QsJob quiet;
  QsEngine *engine;
  QsStandIn reference;
  QsStandIn configured; /* empty with one model */
  gboolean lacks_ranges, are_seen;
  QsSamples *samples; /* those to run */
  QsJudge *judge;
  QsAnswerReader *answers;
  QsReview *review;
} Reviewer;

static void
clear_reviewer(Reviewer *self)
{
  g_clear_pointer(&self->review, qs_review_unref);
  g_clear_pointer(&self->answers, qs_answer_reader_free);
  g_clear_pointer(&self->judge, qs_judge_unref);
  g_clear_pointer(&self->samples, qs_samples_unref);
  g_clear_pointer(&self->configured.session, qs_engine_session_free);
  g_clear_pointer(&self->configured.runner, qs_runner_free);
  g_clear_pointer(&self->reference.runner, qs_runner_free);
  g_clear_pointer(&self->engine, qs_engine_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reviewer, clear_reviewer)

static void
free_sample(gpointer data)
{
  QsReviewedSample *sample = data;

  g_free(sample->name);
  qs_sample_words_free(sample->words);
  g_clear_pointer(&sample->picture, qs_image_free);
  g_clear_pointer(&sample->expected, qs_answer_free);
  g_clear_pointer(&sample->actual, qs_answer_free);
  g_clear_pointer(&sample->label, qs_answer_free);
  g_free(sample->verdict);
  g_free(sample);
}

static void
clear_review(QsReview *review)
{
  g_ptr_array_unref(review->samples);
  g_free(review->summary);
}

QS_DEFINE_COUNTED(QsReview, qs_review, clear_review)

static gboolean
changes_model(const Reviewer *self)
{
  const QsConfig *config = self->config;

  return config->default_precision != QS_PRECISION_KEEP || config->rules->len > 0 ||
         config->nodes->len > 0 || config->repairs->len > 0 || config->reference_model ||
         self->options->emulates_saturation;
}

static gboolean
load_configured(Reviewer *self, const QsGraph *graph, GError **error)
{
  const QsReviewOptions *options = self->options;
  QsTargetChoice target = self->config->parsed_target;
  QsStandIn *stand_in = &self->configured;

  *stand_in = (QsStandIn){self->model, self->model};
  if (!(self->engine = qs_engine_open(options->emulates_saturation ? NULL : options->engine,
                                      &target, &self->quiet, error)))
    return FALSE;
  if (qs_engine_info_is_builtin(qs_engine_info(self->engine))) {
    stand_in->runner =
        qs_runner_new(self->model, graph, &target, options->n_threads, &self->quiet, error);
    if (stand_in->runner && options->emulates_saturation)
      qs_graph_mark_saturation(stand_in->runner->graph);
    return stand_in->runner != NULL;
  }

  g_autoptr(QsGraph) exported = qs_export_dup_default_graph(graph, &target, &self->quiet, error);
  return exported &&
         (stand_in->session = qs_engine_load(self->engine, self->model, exported,
                                             options->n_threads, 0, &self->quiet, error));
}

static gboolean
load_models(Reviewer *self, GError **error)
{
  const QsModel *reference =
      self->config->reference_model ? self->config->reference_model : self->model;
  g_autoptr(QsConfigured) configured =
      qs_model_apply_config(self->model, self->config, &self->quiet, error);

  if (!configured)
    return FALSE;
  self->lacks_ranges = configured->needs_calibration;
  self->review->has_two_models = !self->lacks_ranges && changes_model(self);
  self->reference = (QsStandIn){self->model, reference,
                                qs_runner_new(reference, reference->graph, NULL,
                                              self->options->n_threads, &self->quiet, error)};
  return self->reference.runner &&
         (!self->review->has_two_models || load_configured(self, configured->graph, error));
}

static gboolean
choose_samples(Reviewer *self, GError **error)
{
  g_autoptr(QsSamples) prompts = qs_samples_of_kind(self->options->samples, QS_SAMPLE_PREFILL);

  self->samples =
      qs_samples_dup_unseen(prompts ? prompts : self->options->samples,
                            self->review->has_two_models ? self->config->calibration : NULL,
                            self->options->max_samples, &self->are_seen, &self->quiet, error);
  return self->samples != NULL;
}

static gboolean
choose_judge(Reviewer *self, GError **error)
{
  const QsCriteria *criteria = &self->options->criteria;
  const QsMetric *const wanted[] = {criteria->count > 0 ? criteria->items[0].metric : NULL,
                                    &qs_metric_map_drop, &qs_metric_kl, &qs_metric_cosine};

  for (gsize i = 0; !self->judge && i < G_N_ELEMENTS(wanted); i++)
    if (wanted[i] && !wanted[i]->ask)
      self->judge =
          qs_judge_new(self->model, self->config, self->samples, &QS_BUDGET(wanted[i], NAN), NULL);
  if (!self->judge &&
      !(self->judge = qs_judge_new(self->model, self->config, self->samples, NULL, error)))
    return FALSE;
  self->answers = qs_answer_reader_new(self->judge);
  return TRUE;
}

static void
clear_judged(QsJudgedSample *sample)
{
  const GPtrArray *lists[] = {sample->feeds, sample->actual, sample->expected};

  for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
    if (lists[i])
      g_ptr_array_unref((GPtrArray *)lists[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QsJudgedSample, clear_judged)

/* @feeds: (nullable) (transfer full): NULL after a failure */
static gboolean
run_models(Reviewer *self, guint index, GPtrArray *feeds, QsJudgedSample *sample, GError **error)
{
  *sample = (QsJudgedSample){self->samples,
                             index,
                             feeds,
                             .model = qs_stand_in_as_runnable(&self->configured),
                             .reference = qs_stand_in_as_runnable(&self->reference),
                             .job = &self->quiet};
  if (!feeds ||
      !(sample->expected = qs_stand_in_compute(&self->reference, feeds, &self->quiet, error)))
    return FALSE;
  sample->actual = self->review->has_two_models
                       ? qs_stand_in_compute(&self->configured, feeds, &self->quiet, error)
                       : g_ptr_array_ref((GPtrArray *)sample->expected);
  return sample->actual != NULL;
}

/* Numbers have no changes to name, so they get the metric's value. */
static gboolean
measure(Reviewer *self, const QsJudgedSample *sample, QsReviewedSample *reviewed, GError **error)
{
  gboolean needs_value =
      !*reviewed->verdict && qs_answer_reader_kind(self->answers) != QS_ANSWER_TEXT;
  g_autoptr(QsEvaluation) evaluation =
      qs_evaluation_new(self->judge, QS_KEEP_FELT | (needs_value ? QS_KEEP_READINGS : 0));
  QsScore score;

  if (!qs_evaluation_add(evaluation, sample, error) ||
      !qs_evaluation_sum_up(evaluation, &score, &self->quiet, error))
    return FALSE;
  reviewed->noise = qs_evaluation_felt(evaluation, 0);
  if (needs_value) {
    const QsMetric *metric = score.readings[0].metric;
    g_free(reviewed->verdict);
    reviewed->verdict = qs_metric_word(metric, metric->as_score, score.readings[0].value, NULL);
  }
  return TRUE;
}

static int
compare_samples(gconstpointer a, gconstpointer b)
{
  const QsReviewedSample *first = *(QsReviewedSample *const *)a,
                         *second = *(QsReviewedSample *const *)b;

  if (first->n_changes != second->n_changes)
    return first->n_changes < second->n_changes ? 1 : -1;
  return (first->noise < second->noise) - (first->noise > second->noise);
}

/* For now, a sample's index is that among those that run. */
static gboolean
rank_samples(Reviewer *self, const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(self->samples);
  QsReview *review = self->review;
  gboolean has_texts = qs_answer_reader_kind(self->answers) == QS_ANSWER_TEXT;
  guint count = qs_samples_count(self->samples),
        most = MIN(self->options->max_shown, has_texts ? MAX_SHOWN_TEXTS : G_MAXUINT);

  for (; review->n_samples < count; review->n_samples++) {
    g_auto(QsJudgedSample) sample = {0};
    guint index = review->n_samples;
    if (!qs_job_report(job, (double)index / count, _("Running the samples"), error) ||
        !run_models(self, index, qs_sample_reader_next(reader, error), &sample, error))
      return FALSE;

    QsReviewedSample *reviewed =
        g_memdup2(&(QsReviewedSample){index, NULL, qs_samples_dup_words(self->samples, index)},
                  sizeof *reviewed);
    g_ptr_array_add(review->samples, reviewed);
    if (!qs_read_answers(self->answers, &sample, reviewed, error) ||
        (review->has_two_models && !measure(self, &sample, reviewed, error)))
      return FALSE;
    review->n_changed += reviewed->n_changes > 0;
    g_ptr_array_sort(review->samples, compare_samples);
    g_ptr_array_set_size(review->samples, (int)MIN(review->samples->len, most));
  }
  return TRUE;
}

/* Returns: (transfer full) */
static char *
name_sample(const Reviewer *self, const QsReviewedSample *reviewed)
{
  g_autofree char *start = g_utf8_substring(
      reviewed->words->text, 0, MIN(g_utf8_strlen(reviewed->words->text, -1), MAX_NAME_LENGTH));
  g_autofree char *name = qs_text_printable(start);

  return qs_samples_share_files(self->samples) && reviewed->words->tokens->len == 0
             ? g_strdup_printf(_("Sample %u of %s"), reviewed->index, name)
             : g_steal_pointer(&name);
}

static gboolean
complete_samples(Reviewer *self, const QsJob *job, GError **error)
{
  GPtrArray *samples = self->review->samples;

  for (guint i = 0; i < samples->len; i++) {
    QsReviewedSample *reviewed = samples->pdata[i];
    guint index = reviewed->index;
    g_auto(QsJudgedSample) sample = {0};
    reviewed->index = qs_samples_original_index(self->samples, index);
    reviewed->name = name_sample(self, reviewed);
    if (!qs_job_report(job, (double)i / samples->len, _("Preparing the worst ones"), error) ||
        !qs_samples_draw(self->samples, index, &reviewed->picture, error))
      return FALSE;
    if (self->review->kind != QS_ANSWER_TEXT)
      continue;
    if (!run_models(self, index, qs_samples_read_one(self->samples, index, error), &sample,
                    error) ||
        !qs_write_answers(self->answers, &sample, reviewed, error))
      return FALSE;
    self->review->n_changed += reviewed->n_changes;
  }
  g_ptr_array_sort(samples, compare_samples);
  return TRUE;
}

/* Returns: (transfer full) */
static char *
describe_changes(const Reviewer *self)
{
  const QsReview *review = self->review;
  const QsReviewedSample *first = review->samples->pdata[0];
  guint count = review->n_samples;

  if (!review->has_two_models && first->label)
    return g_strdup_printf(
        g_dngettext(GETTEXT_PACKAGE, "The answer differs from the label on %u of %u sample.",
                    "The answer differs from the label on %u of %u samples.", count),
        review->n_changed, count);
  if (!review->has_two_models)
    return g_strdup(self->lacks_ranges
                        ? _("The config is not calibrated yet, so this is only the reference.")
                        : _("The config changes nothing yet, so there is one answer."));
  if (review->kind == QS_ANSWER_BOXES || review->kind == QS_ANSWER_CLASSES)
    return g_strdup_printf(
        g_dngettext(GETTEXT_PACKAGE, "The answer changes on %u of %u sample; the worst come first.",
                    "The answer changes on %u of %u samples; the worst come first.", count),
        review->n_changed, count);
  return g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "Of %u sample, the worst comes first.",
                                     "Of %u samples, the worst come first.", count),
                         count);
}

/* Returns: (transfer full) */
static char *
describe_pictures(const Reviewer *self)
{
  const QsCase *judged = &self->judge->judged;
  g_autofree char *name =
      judged->n_outputs > 0 ? qs_text_printable(qs_case_output(judged, 0)->name) : NULL;

  if (self->review->kind == QS_ANSWER_BOXES && self->review->n_changed > 0)
    return g_strdup(_("Red boxes are on one side only."));
  return self->review->kind == QS_ANSWER_NUMBERS && name
             ? g_strdup_printf(_("The answer is “%s”."), name)
             : g_strdup("");
}

QsReview *
qs_review(const QsModel *model, const QsConfig *config, const QsReviewOptions *options,
          const QsJob *job, GError **error)
{
  g_auto(Reviewer) self = {model, config, options, {job ? job->cancellable : NULL}};
  QsSubJob part;

  self.review = g_atomic_rc_box_new0(QsReview);
  self.review->samples = g_ptr_array_new_with_free_func(free_sample);
  if (!load_models(&self, error) || !choose_samples(&self, error) || !choose_judge(&self, error))
    return NULL;

  double share = qs_answer_reader_kind(self.answers) == QS_ANSWER_TEXT ? 0.2 : 0.9;
  if (!rank_samples(&self, qs_sub_job_init(&part, job, 0, share), error))
    return NULL;
  self.review->kind = qs_answer_reader_kind(self.answers);
  if (!complete_samples(&self, qs_sub_job_init(&part, job, share, 1), error))
    return NULL;

  g_autofree char *changes = describe_changes(&self);
  g_autofree char *pictured = describe_pictures(&self);
  g_autofree char *start = g_strchomp(g_strjoin(" ", changes, pictured, NULL));
  self.review->summary =
      g_strjoin(" ", start, self.are_seen ? _("The calibration has seen them all.") : NULL, NULL);
  return g_steal_pointer(&self.review);
}
