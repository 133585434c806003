#include "core/metrics/judge.h"

#include "core/graph/counted.h"
#include "core/graph/text.h"
#include "core/metrics/output-roles.h"
#include "core/samples/decoder.h"

#include <glib/gi18n-lib.h>
#include <math.h>

void
qs_criteria_add(QsCriteria *criteria, const QsMetric *metric, double budget)
{
  guint place = 0;

  while (place < criteria->count && criteria->items[place].metric != metric)
    place++;
  if (place == criteria->count || !isnan(budget))
    criteria->items[place] = (QsCriterion){metric, budget};
  criteria->count = MAX(criteria->count, place + 1);
}

QsCriteria
qs_criteria_put_budgets_first(const QsCriteria *criteria)
{
  QsCriteria sorted = {.command = criteria->command};

  for (guint i = 0; i < criteria->count; i++)
    if (!isnan(criteria->items[i].budget))
      qs_criteria_add(&sorted, criteria->items[i].metric, criteria->items[i].budget);
  for (guint i = 0; i < criteria->count; i++)
    qs_criteria_add(&sorted, criteria->items[i].metric, NAN);
  return sorted;
}

gboolean
qs_criteria_have_budget(const QsCriteria *criteria)
{
  for (guint i = 0; i < criteria->count; i++)
    if (!isnan(criteria->items[i].budget))
      return TRUE;
  return FALSE;
}

gboolean
qs_criteria_equal(const QsCriteria *a, const QsCriteria *b)
{
  for (guint i = 0; a->count == b->count && i < a->count; i++) {
    const QsCriterion *first = &a->items[i], *second = &b->items[i];
    if (first->metric != second->metric ||
        (first->budget != second->budget && !(isnan(first->budget) && isnan(second->budget))))
      return FALSE;
  }
  return a->count == b->count && a->command == b->command;
}

gboolean
qs_criteria_take_config(QsCriteria *criteria, const QsConfig *config, GError **error)
{
  gboolean has_own = qs_criteria_have_budget(criteria);
  const QsBudgetEntry *entry;

  for (guint i = 0; (entry = qs_judge_options_budget(&config->judging, i)); i++) {
    g_autoptr(GError) cause = NULL;
    const QsMetric *metric = qs_metric_find(entry->metric, &cause);
    double budget;
    if (!metric)
      return qs_config_fail(config, entry->line, error, "%s", cause->message);
    if (!qs_metric_parse_budget(metric, entry->value, &budget))
      return qs_config_fail(config, entry->line, error, _("%s takes %s, not “%s”."), metric->name,
                            _(metric->budget.takes), entry->value);
    if (!has_own)
      qs_criteria_add(criteria, metric, budget);
  }
  return TRUE;
}

static void
free_state(const QsMetric *metric, gpointer state)
{
  if (state)
    (metric->free_state ? metric->free_state : g_free)(state);
}

static void
clear_judge(QsJudge *judge)
{
  for (guint i = 0; i < judge->criteria.count; i++)
    free_state(judge->criteria.items[i].metric, judge->states[i]);
  g_free(judge->judged.outputs);
  qs_samples_unref(judge->judged.samples);
  qs_model_unref(judge->judged.model);
}

QS_DEFINE_COUNTED(QsJudge, qs_judge, clear_judge)

static gboolean
check_names(const QsModel *model, const char *const *names, GError **error)
{
  const GPtrArray *outputs = model->graph->outputs;
  g_autofree const char **known = g_new0(const char *, outputs->len + 1);

  for (guint i = 0; i < outputs->len; i++)
    known[i] = ((const QsValue *)outputs->pdata[i])->name;
  for (; *names; names++) {
    if (g_strv_contains(known, *names))
      continue;

    const char *nearest = qs_text_nearest(*names, known);
    g_autofree char *suggestion = qs_text_suggest(nearest ? nearest : known[0]);
    return QS_FAIL(error, QS_ERROR_CONFIG, _("%s has no output “%s” to judge%s"), model->path,
                   *names, suggestion);
  }
  return TRUE;
}

/* Returns: (nullable) */
static const char *const *
get_named_outputs(const QsConfig *config)
{
  return config ? (const char *const *)config->judging.outputs : NULL;
}

gboolean
qs_output_counts(const QsGraph *graph, const QsConfig *config, guint index)
{
  const char *const *names = get_named_outputs(config);

  return names ? g_strv_contains(names, ((const QsValue *)graph->outputs->pdata[index])->name)
               : !qs_graph_output_is_cache(graph, index);
}

static gboolean
choose_outputs(QsCase *judged, const QsConfig *config, GError **error)
{
  const QsGraph *graph = judged->model->graph;
  const char *const *names = get_named_outputs(config);

  judged->are_named = names != NULL;
  judged->outputs = g_new(guint, graph->outputs->len + 1);
  for (guint i = 0; i < graph->outputs->len; i++)
    if (qs_output_counts(graph, config, i))
      judged->outputs[judged->n_outputs++] = i;
  return !names || check_names(judged->model, names, error);
}

char *
qs_judge_dup_objection(const QsJudge *judge, const QsMetric *metric)
{
  g_autoptr(GError) failure = NULL;
  gpointer state = NULL;

  if (metric->fit)
    metric->fit(&judge->judged, &state, &failure);
  free_state(metric, state);
  return failure ? g_strdup(failure->message) : NULL;
}

/* @cause: (transfer full) */
static void
refuse(const QsJudge *judge, const QsMetric *metric, GError *cause, GError **error)
{
  g_autoptr(GString) others = g_string_new(NULL);

  for (const QsMetric *const *row = qs_metrics; *row; row++) {
    g_autofree char *objection = qs_judge_dup_objection(judge, *row);
    if (!objection)
      g_string_append_printf(others, "%s%s", others->len > 0 ? ", " : "", (*row)->name);
  }
  g_set_error(error, cause->domain, cause->code,
              _("The metric “%s” does not fit %s. %s The metrics that fit are: %s."), metric->name,
              judge->judged.model->path, cause->message, others->str);
  g_error_free(cause);
}

QsJudge *
qs_judge_new(const QsModel *model, const QsConfig *config, QsSamples *samples,
             const QsCriteria *criteria, GError **error)
{
  g_autoptr(QsJudge) judge = g_atomic_rc_box_new0(QsJudge);

  if (criteria)
    judge->criteria = *criteria;
  if (judge->criteria.count == 0)
    qs_criteria_add(&judge->criteria, &qs_metric_sqnr, NAN);
  judge->judged =
      (QsCase){qs_model_ref((QsModel *)model), qs_samples_ref(samples),
               .boxes = config ? config->judging.boxes : NULL, .command = judge->criteria.command};
  if (!choose_outputs(&judge->judged, config, error))
    return NULL;
  for (guint i = 0; i < judge->criteria.count; i++) {
    const QsMetric *metric = judge->criteria.items[i].metric;
    GError *cause = NULL;
    if (metric->fit && !metric->fit(&judge->judged, &judge->states[i], &cause)) {
      refuse(judge, metric, cause, error);
      return NULL;
    }
  }
  return g_steal_pointer(&judge);
}

const QsMetric *
qs_judge_suggest_metric(const QsJudge *judge)
{
  const QsCase *judged = &judge->judged;
  g_autoptr(QsDecoder) decoder = qs_decoder_new(judged->model->graph);

  if (qs_case_has_boxes(judged))
    return &qs_metric_map_drop;
  if (qs_case_find_logits(judged) >= 0 && qs_decoder_takes_cache(decoder))
    return qs_decoder_needs_encoder(decoder) ? &qs_metric_generation : &qs_metric_perplexity_rise;
  if (qs_samples_have_labels(judged->samples))
    return &qs_metric_drop;
  return judged->n_outputs > 0 && qs_output_is_embedding(qs_case_output(judged, 0))
             ? &qs_metric_cosine
             : &qs_metric_sqnr;
}

gboolean
qs_judge_counts_events(const QsJudge *judge)
{
  for (guint i = 0; i < judge->criteria.count; i++)
    if (!judge->criteria.items[i].metric->counts_events)
      return FALSE;
  return TRUE;
}
