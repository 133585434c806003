#include "core/analysis/inspect/data-checks.h"

#include "core/analysis/errors/node-errors.h"
#include "core/analysis/inspect/cause-texts.h"
#include "core/analysis/inspect/output-parts.h"
#include "core/graph/ops.h"
#include "core/passes/common/casts.h"
#include "core/passes/common/constants.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* An input is erased when it keeps less than this, while another keeps so much more. */
#define ERASED_DB 10
#define CONTRAST_DB 20
/* It is lost when even its largest number has no more steps than this. */
#define LOST_STEPS 2

typedef struct {
  float min, max; /* both start at 0 */
  QsErrorSums as_concat_input;
} Observed;

static const QsNode *
q_of_concat(const QsNode *node)
{
  const QsNode *q = qs_node_is(node, "Concat") ? qs_only_q(qs_node_output(node, 0)) : NULL;
  QsEncoding encoding;

  return qs_node_get_encoding(q, &encoding) && qs_dtype_is_8bit(qs_node_quantized_dtype(q)) ? q
                                                                                            : NULL;
}

/* What the Concat's Q will make of this input alone. */
static void
measure_input(const QsNode *q, const QsView *view, QsErrorSums *sums)
{
  g_autoptr(QsTensor) rounded = qs_tensor_new(qs_node_quantized_dtype(q), view->shape, NULL);
  QsEncoding encoding;

  if (!rounded || view->dtype != QS_DTYPE_F32)
    return;

  QsView integers = {rounded->dtype, view->shape, view->channels_last, qs_tensor_edit(rounded)};
  qs_node_get_encoding(q, &encoding);
  qs_view_write(&integers, encoding, view->data);
  qs_view_compare(&integers, encoding, view->data, sums);
}

static gboolean
is_narrowed(const QsValue *value)
{
  for (guint i = 0; i < value->uses->len; i++)
    if (qs_node_is(qs_value_use(value, i).node, "Cast"))
      return TRUE;
  return FALSE;
}

static void
observe(const QsValue *value, const QsView *view, gpointer user_data)
{
  Observed *observed = &((Observed *)user_data)[value->handle];
  const QsNode *q = NULL;
  float min, max;

  for (guint i = 0; !q && i < value->uses->len; i++)
    q = q_of_concat(qs_value_use(value, i).node);
  if (q)
    measure_input(q, view, &observed->as_concat_input);
  if (view->dtype == QS_DTYPE_F16 || (view->dtype == QS_DTYPE_F32 && (q || is_narrowed(value)))) {
    qs_view_range(view, &min, &max);
    observed->min = MIN(observed->min, min);
    observed->max = MAX(observed->max, max);
  }
}

static gboolean
erases_an_input(const QsNode *concat, const Observed *observed)
{
  double worst = INFINITY, best = -INFINITY;

  for (guint i = 0; i < concat->inputs->len; i++) {
    const QsErrorSums *sums = &observed[qs_node_input(concat, i)->handle].as_concat_input;
    if (sums->signal > 0) {
      worst = MIN(worst, qs_sqnr(sums));
      best = MAX(best, qs_sqnr(sums));
    }
  }
  return worst < ERASED_DB && best > worst + CONTRAST_DB;
}

/* Returns: the SQNR of the worst input of which nothing is left, or NAN if there is none */
static double
find_lost_input(const QsNode *concat, const Observed *observed)
{
  double worst_db = NAN;
  QsEncoding encoding;

  qs_node_get_encoding(q_of_concat(concat), &encoding);
  for (guint i = 0; i < concat->inputs->len; i++) {
    const Observed *input = &observed[qs_node_input(concat, i)->handle];
    double step = fabsf(encoding.scale), largest = fmaxf(input->max, -input->min);
    if (input->as_concat_input.signal > 0 && largest <= LOST_STEPS * step &&
        !(qs_is_faint(input->min) && qs_is_faint(largest) && qs_is_faint(step)))
      worst_db = fmin(worst_db, qs_sqnr(&input->as_concat_input));
  }
  return worst_db < ERASED_DB ? worst_db : NAN;
}

/* Returns: (transfer full): by value handle, whether it reaches an output through no layer, which
 * would mix its parts */
static guint8 *
find_unmixed(const QsGraph *graph)
{
  guint8 *is_unmixed = g_new0(guint8, graph->values->len + 1);

  for (guint i = 0; i < graph->outputs->len; i++)
    is_unmixed[((const QsValue *)graph->outputs->pdata[i])->handle] = TRUE;
  for (guint i = graph->order->len; i-- > 0;) {
    const QsNode *node = graph->order->pdata[i];
    gboolean passes = FALSE;
    if (node->removed || qs_node_is_layer(node) || qs_node_is(node, "Shape"))
      continue;
    for (guint k = 0; k < node->outputs->len; k++)
      passes |= qs_node_output(node, k) && is_unmixed[qs_node_output(node, k)->handle];
    for (guint k = 0; passes && k < node->inputs->len; k++)
      if (qs_node_input(node, k))
        is_unmixed[qs_node_input(node, k)->handle] = TRUE;
  }
  return is_unmixed;
}

static void
report_concat(const QsGraph *source, const QsNode *concat, const Observed *observed,
              gboolean is_unmixed, GPtrArray *findings)
{
  double lost_db = is_unmixed ? find_lost_input(concat, observed) : NAN;

  qs_cause_report(isnan(lost_db) ? QS_CAUSE_CONCAT_RANGES : QS_CAUSE_CONCAT_AT_OUTPUT, source,
                  concat, qs_node_output(concat, 0), findings);
  ((QsFinding *)findings->pdata[findings->len - 1])->harm_db = lost_db;
}

/* Minus infinity does no harm where it comes from a mask, and is no overflow after a Log. */
static gboolean
overflows(const QsNode *node, const Observed *observed)
{
  const QsValue *output = qs_node_output(node, 0);

  if (!output || output->type.dtype != QS_DTYPE_F16)
    return FALSE;
  if (observed[output->handle].max == INFINITY)
    return TRUE;
  if (observed[output->handle].min > -INFINITY || qs_node_is(node, "Log") ||
      qs_node_is(node, "LogSoftmax"))
    return FALSE;

  for (guint slot = 0; slot < node->inputs->len; slot++) {
    QsValue *input = qs_node_input(node, slot);
    float min = input ? observed[input->handle].min : 0, max;
    if (qs_value_data(input))
      qs_measure_constant(input, &min, &max, NULL);
    if (min == -INFINITY || min == -QS_HALF_MAX || qs_is_sentinel(min))
      return FALSE;
  }
  return TRUE;
}

/* The calibration may have shown it already. */
static gboolean
names_overflow(const GPtrArray *findings)
{
  for (guint i = 0; i < findings->len; i++)
    if (g_str_equal(((const QsFinding *)g_ptr_array_index(findings, i))->code, "fp16-overflow"))
      return TRUE;
  return FALSE;
}

static void
report(const QsRunner *runner, const Observed *observed, GPtrArray *findings)
{
  const QsGraph *source = runner->model->graph;
  g_autofree guint8 *is_unmixed = find_unmixed(runner->graph);
  gboolean has_overflowed = names_overflow(findings);

  QS_FOR_EACH_NODE (node, runner->graph) {
    const QsValue *output = qs_node_output(node, 0);
    if (q_of_concat(node) && erases_an_input(node, observed))
      report_concat(source, node, observed, is_unmixed[output->handle], findings);
    if (!has_overflowed && overflows(node, observed)) {
      qs_cause_report(QS_CAUSE_HALF_OVERFLOW, source, node, output, findings);
      has_overflowed = TRUE;
    }
  }
}

static gboolean
has_something_to_check(const QsGraph *graph)
{
  QS_FOR_EACH_NODE (node, graph)
    if (q_of_concat(node) ||
        (qs_node_output(node, 0) && qs_node_output(node, 0)->type.dtype == QS_DTYPE_F16))
      return TRUE;
  return FALSE;
}

gboolean
qs_check_on_data(const QsModel *model, const QsGraph *configured, const QsInspectData *data,
                 GPtrArray *findings, const QsJob *job, GError **error)
{
  if (!has_something_to_check(configured))
    return TRUE;

  g_autoptr(QsRunner) runner = qs_runner_new(model, configured, NULL, data->n_threads, job, error);
  if (!runner)
    return FALSE;

  g_autofree Observed *observed = g_new0(Observed, runner->graph->values->len + 1);
  if (!qs_runner_run_samples(runner, data->samples, data->max_samples,
                             &(QsRunHooks){observe, observed}, _("Checking on samples"), job,
                             error))
    return FALSE;
  report(runner, observed, findings);
  return TRUE;
}
