/* The ways to judge a model's outputs against a reference's. See docs/dev/adding-a-metric.md.
 *
 * A metric makes a record of each sample, and a loss from any set of records. A loss is linear and
 * 0 at best, such as noise over signal; users see it as a value in the metric's unit. */
#pragma once

#include "core/metrics/output-error.h"
#include "core/samples/samples.h"

#define QS_MAX_METRICS 12

/* What a metric is asked to judge. */
typedef struct {
  QsModel *model;
  QsSamples *samples; /* all that were given, with their labels */
  guint n_outputs;
  guint *outputs;      /* the places of those that count, among the graph's */
  gboolean are_named;  /* by the user, and so not to be passed over for their names */
  const char *boxes;   /* (nullable): the layout that the user named */
  const char *command; /* (nullable): the user's own judge */
} QsCase;

/* One of the two models, for a metric that runs it further. Feeds and outputs are lists of QsTensor
 * as the judged model has them. */
typedef struct {
  /* Returns: (transfer full): real numbers */
  GPtrArray *(*compute)(gconstpointer data, GPtrArray *feeds, const QsJob *job, GError **error);
  gconstpointer data;
} QsRunnable;

/* Lists are of QsTensor, in the graph's order, and also hold the outputs that do not count. */
typedef struct {
  const QsSamples *samples; /* the case's, or a subset */
  guint index;              /* in those */
  const GPtrArray *feeds;
  const GPtrArray *actual;   /* real numbers */
  const GPtrArray *expected; /* likewise */
  gboolean ignores_labels;   /* they seem wrong, so the reference's answers stand in */
  QsRunnable model, reference;
  const QsJob *job; /* (nullable) */

  /* The evaluation fills in the rest. */
  const QsCase *judged;
  const QsOutputError *errors; /* for each output that counts, in the case's order */
  gpointer state;              /* from the metric's fit() */
} QsJudgedSample;

typedef struct {
  guint n_samples;
  double counted;  /* on these samples */
  double expected; /* on others; it may be a smoother estimate */
  double error;    /* the standard error of that */
  /* For a metric with a figure: the model's, and the reference's. */
  double figure, reference_figure;
  double n_events;   /* such as tokens, that could have changed; 0 for one in each sample */
  const char *doubt; /* (nullable), not yet translated: why the user should not rely on it */
} QsLoss;

/* Texts are not yet translated. */
typedef struct {
  const char *name;        /* in flags, configs and JSON */
  const char *title;       /* in a menu */
  const char *flag;        /* (nullable): a short form of --budget NAME= */
  const char *placeholder; /* with a flag */
  const char *help;        /* likewise */
  /* (nullable): what the value is a change of, such as "map": its name in JSON, and its wording */
  const char *figure, *as_figure;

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
  gboolean runs_models; /* in record(), through the sample's */

  /* (nullable): fails, in a whole sentence, unless it can judge these outputs, as far as the graph
   * and the samples tell. @state: (out): what it found out; threads share it */
  gboolean (*fit)(const QsCase *judged, gpointer *state, GError **error);
  GDestroyNotify free_state; /* (nullable): NULL for g_free() */
  /* Fails for outputs that it cannot judge after all. Returns: (transfer full) */
  gpointer (*record)(const QsJudgedSample *sample, GError **error);
  GDestroyNotify free_record; /* (nullable): NULL for g_free() */
  /* @count: at least 1. A search calls it after every few samples. */
  QsLoss (*summarize)(const gpointer *records, guint count);
  /* In place of that, for a metric whose value is another program's number. It fills in the
   * figures and, if @wants_error, the error. to_value() gives the difference between them. */
  gboolean (*ask)(gpointer state, const gpointer *records, guint count, gboolean wants_error,
                  QsLoss *loss, const QsJob *job, GError **error);
  double (*to_value)(double loss);
  double (*to_loss)(double value);

  /* (nullable): the noise in a sample as the metric feels it, by which nodes are ranked; NULL for
   * that of the SQNR. It grows with the square of small errors, also of those that change no
   * decision, so that independent ones add up. Its scale is free. It must not run the models.
   * Returns: 0 for equal outputs, INFINITY for broken ones */
  double (*feel)(const QsJudgedSample *sample);
  /* (nullable): how much error the @expected outputs of a sample can take before the metric feels
   * it. The search ranks nodes on the samples with the least. */
  double (*margin)(gconstpointer state, const GPtrArray *expected);
} QsMetric;

extern const QsMetric qs_metric_sqnr, qs_metric_agreement, qs_metric_drop, qs_metric_cosine,
    qs_metric_kl, qs_metric_perplexity_rise, qs_metric_generation, qs_metric_map_drop,
    qs_metric_command;

/* NULL-terminated, in the order in which users see them. */
extern const QsMetric *const qs_metrics[];

/* Fails with the names that there are. Returns: (transfer none) */
const QsMetric *qs_metric_find(const char *name, GError **error);

gboolean qs_metric_takes_budget(const QsMetric *metric, double budget);
/* Returns: FALSE unless @text is such a number, perhaps with the metric's symbol */
gboolean qs_metric_parse_budget(const QsMetric *metric, const char *text, double *budget);

/* @wording: one of the metric's as_… texts. @reference: (nullable)
 * Returns: (transfer full): translated and filled in */
char *qs_metric_word(const QsMetric *metric, const char *wording, double value,
                     const char *reference);
/* The same with “± @error”, unless that is NAN or too small to show. */
char *qs_metric_word_with_error(const QsMetric *metric, const char *wording, double value,
                                double error);

/* The one of the graph's outputs that is the case's @index. */
static inline const QsValue *
qs_case_output(const QsCase *judged, guint index)
{
  return judged->model->graph->outputs->pdata[judged->outputs[index]];
}

/* The record of a metric whose loss is a mean over the samples. */
typedef struct {
  double counted;
  double expected;
  double weight; /* such as its number of tokens; with 0, it does not count */
  double reference_figure;
} QsSampleLoss;

/* Divides the @sum over a sample's rows by its weight. Returns: (transfer full) */
QsSampleLoss *qs_sample_loss_new_mean(QsSampleLoss sum);
/* The summarize() for those; the loss is NAN if none counts. It leaves the model's figure open. */
QsLoss qs_summarize_mean(const gpointer *records, guint count);

/* The to_value() and to_loss() of a metric whose loss is the share of what changed. */
double qs_percent_kept(double share_lost);
double qs_share_lost(double percent_kept);
/* Those of one whose value is in points of a percentage. */
double qs_points_lost(double share);
double qs_share_of_points(double points);
