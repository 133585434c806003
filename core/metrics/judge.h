/* Who judges what: the user's metrics and budgets, fitted to a model's outputs. */
#pragma once

#include "core/metrics/metric.h"

typedef struct {
  const QsMetric *metric;
  double budget; /* NAN if it is only measured */
} QsCriterion;

/* What the user asks for. Plain data; zeroed, it asks for nothing but the SQNR. */
typedef struct {
  guint count;
  QsCriterion items[QS_MAX_METRICS]; /* each metric once; the first leads */
  const char *command;               /* (nullable), interned */
} QsCriteria;

/* For one budget. */
#define QS_BUDGET(metric, budget) ((QsCriteria){1, {{(metric), (budget)}}})

/* A @budget of NAN leaves an earlier one of that metric. */
void qs_criteria_add(QsCriteria *criteria, const QsMetric *metric, double budget);
/* The same ones, with those that have a budget before the others. */
QsCriteria qs_criteria_put_budgets_first(const QsCriteria *criteria);
gboolean qs_criteria_have_budget(const QsCriteria *criteria);
gboolean qs_criteria_equal(const QsCriteria *a, const QsCriteria *b);
/* Adds the budgets of @config, unless @criteria have their own. Fails, naming the line, on one that
 * is of no metric or out of its range. */
gboolean qs_criteria_take_config(QsCriteria *criteria, const QsConfig *config, GError **error);

/* Whether that output of @graph counts: those that @config (nullable) names, or else all but a
 * decoder's cache. */
gboolean qs_output_counts(const QsGraph *graph, const QsConfig *config, guint index);

/* Reference-counted and unchanging. */
typedef struct {
  QsCase judged;
  QsCriteria criteria;             /* never empty */
  gpointer states[QS_MAX_METRICS]; /* for each of those */
} QsJudge;

/* Fails on an output that the model lacks, and on a metric that does not fit, with those that do.
 * @config: (nullable): names the outputs and the layout of boxes. @criteria: (nullable)
 * Returns: (transfer full) */
QsJudge *qs_judge_new(const QsModel *model, const QsConfig *config, QsSamples *samples,
                      const QsCriteria *criteria, GError **error);
QsJudge *qs_judge_ref(QsJudge *judge);
void qs_judge_unref(QsJudge *judge);

/* Why @metric does not fit the same outputs. Returns: (nullable) (transfer full): NULL if it does
 */
char *qs_judge_dup_objection(const QsJudge *judge, const QsMetric *metric);

/* The one that users of such a model most likely think in. Returns: (transfer none) */
const QsMetric *qs_judge_suggest_metric(const QsJudge *judge);

/* Whether each of its metrics counts events. */
gboolean qs_judge_counts_events(const QsJudge *judge);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsJudge, qs_judge_unref)
