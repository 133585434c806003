/* A noisy node need not harm the output, so its own error proves nothing. The proof is that the
 * output recovers once the run has the float model's tensors up to that node; bisection finds it.
 */
#include "core/analysis/inspect/lost-signal.h"

#include "core/analysis/errors/node-errors.h"
#include "core/analysis/errors/reference.h"
#include "core/graph/qdq.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* The output has recovered when its error has halved, and its signal is no longer weak. */
#define RECOVERY_DB 6
/* A coarse tensor counts in the own errors of its maker and of its readers about alike. */
#define ALIKE_DB 3

typedef struct {
  QsRunner *runner;
  const QsLoudestError *loudest;
  const QsJob *job;
  QsNodeErrors *errors;
  GPtrArray *expected;
  GArray *observed; /* of QsHandle: the source node of each value of the last run, in its order */
  guint n_restored;
} Trace;

/* Returns: the source node whose result @value is some form of, or QS_NO_HANDLE */
static QsHandle
find_maker(const QsGraph *source, const QsValue *value)
{
  QsValue *origin = qs_graph_value(source, value->origin);
  const QsNode *maker = origin ? qs_value_skip_qdq(origin)->producer : NULL;

  return maker ? maker->handle : QS_NO_HANDLE;
}

static void
restore_start(const QsValue *value, const QsView *view, gpointer user_data)
{
  Trace *trace = user_data;
  QsHandle maker = find_maker(trace->runner->model->graph, value);

  if (trace->observed->len < trace->n_restored)
    qs_node_errors_measure_local(value, view, trace->errors);
  g_array_append_val(trace->observed, maker);
}

/* Returns: the output's SQNR when the first @count values are the float model's; NAN on failure */
static double
run_restored(Trace *trace, guint count)
{
  QsOutputError error = {0};
  guint output = trace->loudest->output;

  trace->n_restored = count;
  g_array_set_size(trace->observed, 0);
  if (!qs_runner_run(trace->runner, trace->loudest->feeds, &(QsRunHooks){restore_start, trace},
                     trace->job, NULL))
    return NAN;

  g_autoptr(GPtrArray) actual = qs_runner_dup_real_outputs(trace->runner, NULL);
  return actual && qs_add_part_error(&error, trace->loudest->part, actual->pdata[output],
                                     trace->expected->pdata[output])
             ? qs_sqnr(&error.sums)
             : NAN;
}

/* Returns: the fewest values to restore for a recovery; all of them if nothing brings one */
static guint
bisect(Trace *trace)
{
  double goal_db = fmax(run_restored(trace, 0) + RECOVERY_DB, QS_WEAK_SIGNAL_DB);
  guint too_few = 0, enough = trace->observed->len;

  while (enough - too_few > 1) {
    guint middle = too_few + (enough - too_few) / 2;
    *(run_restored(trace, middle) >= goal_db ? &enough : &too_few) = middle;
  }
  return MIN(enough, trace->observed->len);
}

static double
own_sqnr_at(const Trace *trace, const QsNodeProfile *nodes, guint index)
{
  QsHandle node = g_array_index(trace->observed, QsHandle, index);

  return node != QS_NO_HANDLE ? nodes[node].local_sqnr_db : NAN;
}

/* Returns: the first of the least accurate nodes of the first @count values, or QS_NO_HANDLE */
static QsHandle
find_culprit(const Trace *trace, const QsNodeProfile *nodes, guint count)
{
  double worst_db = INFINITY;

  for (guint i = 0; i < count; i++)
    worst_db = fmin(worst_db, own_sqnr_at(trace, nodes, i));
  for (guint i = 0; worst_db < INFINITY && i < count; i++)
    if (own_sqnr_at(trace, nodes, i) <= worst_db + ALIKE_DB)
      return g_array_index(trace->observed, QsHandle, i);
  return QS_NO_HANDLE;
}

/* Returns: (transfer full): by source handle; NULL if a model does not run */
static QsNodeProfile *
measure_nodes(Trace *trace, QsRunner *judge)
{
  const QsModel *model = trace->runner->model;
  const GPtrArray *feeds = trace->loudest->feeds;
  g_autoptr(GPtrArray) adapted = qs_adapt_feeds(model, judge->model, feeds, NULL);
  const QsRunHooks keep = {qs_node_errors_keep_reference, trace->errors};
  const QsRunHooks accumulate = {qs_node_errors_measure_accumulated, trace->errors};

  if (!adapted || !qs_runner_run(judge, adapted, &keep, trace->job, NULL) ||
      !(trace->expected = qs_reference_dup_outputs(judge, model, NULL)) ||
      !qs_runner_run(trace->runner, feeds, &accumulate, trace->job, NULL) ||
      isnan(run_restored(trace, G_MAXUINT)))
    return NULL;

  QsNodeProfile *nodes = g_new0(QsNodeProfile, model->graph->nodes->len + 1);
  qs_node_errors_report(trace->errors, nodes);
  return nodes;
}

/* Enters the nodes in @finding. Returns: (nullable) (transfer full): sentences on them */
static char *
locate(Trace *trace, QsRunner *judge, QsFinding *finding)
{
  const QsGraph *source = trace->runner->model->graph;
  g_autofree QsNodeProfile *nodes = measure_nodes(trace, judge);
  guint count = nodes ? bisect(trace) : 0;
  const QsNode *culprit = qs_graph_node(source, find_culprit(trace, nodes, count));

  if (!culprit)
    return NULL;

  const QsNode *last = qs_graph_node(source, g_array_index(trace->observed, QsHandle, count - 1));
  double own_db = fmax(nodes[culprit->handle].local_sqnr_db, QS_LOWEST_SQNR);
  qs_finding_add_node(finding, culprit->handle);
  if (!last || last == culprit || own_db < QS_WEAK_SIGNAL_DB)
    return g_strdup_printf(
        _("It is lost at the %s “%s”, which keeps %.1f dB on exact inputs. Raise "
          "that node’s precision."),
        culprit->op, culprit->id, own_db);
  qs_finding_add_node(finding, last->handle);
  return g_strdup_printf(
      _("Most of the error arises no later than “%s”. The least accurate node up "
        "to there is the %s “%s”, with %.1f dB on exact inputs. Raise the "
        "precision there, or let the tuner choose."),
      last->id, culprit->op, culprit->id, own_db);
}

static char *
describe_loss(const QsGraph *source, const QsLoudestError *loudest)
{
  const QsValue *output = source->outputs->pdata[loudest->output];
  double sqnr_db = loudest->sqnr_db;

  if (sqnr_db == -INFINITY)
    return g_strdup_printf(_("On the samples, “%s” holds NaN or infinity where the float model has "
                             "numbers."),
                           output->name);
  return g_strdup_printf(
      loudest->part == QS_PART_SCORES
          ? _("On the samples, the scores in “%s” keep only %.1f dB of the float model’s signal.")
          : _("On the samples, “%s” keeps only %.1f dB of the float model’s signal."),
      output->name, sqnr_db);
}

QsFinding *
qs_trace_lost_signal(QsRunner *runner, const QsPrecision *precisions, QsRunner *judge,
                     const QsLoudestError *loudest, const QsJob *job)
{
  gboolean is_lost = loudest->sqnr_db < QS_LOST_SIGNAL_DB;
  QsFinding *finding = qs_finding_new(
      "signal-lost", is_lost ? QS_SEVERITY_ERROR : QS_SEVERITY_WARNING,
      is_lost ? _("The model has lost its signal") : _("The model’s signal is weak"));
  g_autoptr(QsNodeErrors) errors = qs_node_errors_new(runner, precisions, judge);
  g_autoptr(GArray) observed = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  Trace trace = {runner, loudest, job, errors, .observed = observed};
  g_autofree char *place = locate(&trace, judge, finding);
  g_autofree char *loss = describe_loss(runner->model->graph, loudest);

  g_clear_pointer(&trace.expected, g_ptr_array_unref);
  finding->message = g_strjoin(" ", loss, place, NULL);
  finding->harm_db = loudest->sqnr_db;
  return finding;
}
