/* The ways to judge a model's outputs against a reference's. See docs/dev/adding-a-metric.md.
 *
 * A metric makes a record of each sample, and a loss from any set of records. A loss is linear and
 * 0 at best, such as noise over signal; users see it as a value in the metric's unit. */
#pragma once

#include "core/metrics/output-error.h"

typedef struct {
  const GPtrArray *actual;     /* of QsTensor, with real numbers */
  const GPtrArray *expected;   /* likewise; each passes qs_can_compare() */
  const QsOutputError *errors; /* between those, for each output */
  gint64 label;                /* 0 without labels */
} QsJudgedSample;

typedef struct {
  guint n_samples;
  double counted;  /* on these samples */
  double expected; /* on others; it may be a smoother estimate */
  double error;    /* the standard error of that */
} QsLoss;

/* Texts are not yet translated. */
typedef struct {
  const char *name;  /* in JSON */
  const char *title; /* in a menu */
  const char *flag;  /* sets a budget */
  const char *placeholder;
  const char *help;

  const char *unit;
  const char *axis_unit; /* follows a number on a chart */
  const char *symbol;    /* (nullable): may follow the number of a budget */
  int n_decimals;
  gboolean higher_is_better;
  double headroom; /* how far beyond the budget a chart tells values apart; 0 for any distance */
  /* For qs_metric_word(). */
  const char *as_value;  /* where the metric is known */
  const char *as_score;  /* where it is not */
  const char *as_budget; /* with {reference} */

  struct {
    double least, most, usual, step;
    const char *takes; /* completes “--flag takes …” */
  } budget;

  gboolean needs_labels;
  /* The loss is a share of rare events. So it takes many samples to show, it grows with the root
   * of the noise, and it does not feel how floats are rounded. */
  gboolean counts_events;
  /* The loss is a mean to which no sample adds less than 0, so some samples can prove a miss. */
  gboolean only_adds_up;

  /* Fails for outputs that it cannot judge. Returns: (transfer full): one block, for g_free() */
  gpointer (*record)(const QsJudgedSample *sample, GError **error);
  /* @count: at least 1 */
  QsLoss (*summarize)(const gpointer *records, guint count);
  double (*to_value)(double loss);
  double (*to_loss)(double value);
  /* (nullable): how much error the @expected outputs of a sample can take before the metric feels
   * it. The search ranks nodes on the samples with the least. */
  double (*margin)(const GPtrArray *expected);
} QsMetric;

extern const QsMetric qs_metric_sqnr, qs_metric_agreement, qs_metric_drop;

/* NULL-terminated, in the order in which users see them. */
extern const QsMetric *const qs_metrics[];

gboolean qs_metric_takes_budget(const QsMetric *metric, double budget);

/* @wording: one of the metric's as_… texts. @reference: (nullable)
 * Returns: (transfer full): translated and filled in */
char *qs_metric_word(const QsMetric *metric, const char *wording, double value,
                     const char *reference);

/* The record of a metric whose loss is a mean over the samples. */
typedef struct {
  double counted;
  double expected;
} QsSampleLoss;

/* The summarize() for those. */
QsLoss qs_summarize_mean(const gpointer *records, guint count);
