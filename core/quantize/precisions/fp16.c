/* FP16, and where it would break a node because it is too narrow for the node's numbers. */
#include "core/quantize/precisions/method.h"

#include "core/passes/common/casts.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Samples to come may hold larger numbers than these did. */
#define HEADROOM 2

/* On every sample, since no range is stretched by keeping a node in FP32.
 * Returns: 0 for a @value (nullable) without a range */
static double
find_peak(const QsQuantizer *quantizer, const QsValue *value)
{
  const QsRange *range =
      value && qs_dtype_is_float(value->type.dtype) ? qs_quantizer_range(quantizer, value) : NULL;

  return range ? fmaxf(-range->outer_min, range->outer_max) : 0;
}

static double
count_averaged(const QsNode *node)
{
  const QsShape *input = &qs_node_input(node, 0)->type.shape;
  const QsShape *output = &qs_node_output(node, 0)->type.shape;
  double count = 1;
  QsWindow window;
  guint mask = ~3u;

  if (qs_node_is(node, "AveragePool")) {
    for (int axis = 0; qs_node_get_window(node, input, NULL, &window) && axis < window.rank; axis++)
      count *= (double)window.kernel[axis];
    return count;
  }
  if (output->rank < 0 ||
      (qs_node_is(node, "ReduceMean") && !qs_node_get_reduced_axes(node, &mask)))
    return 1;
  for (int axis = 0; axis < input->rank; axis++)
    count *= mask >> axis & 1 ? (double)MAX(input->dims[axis], 1) : 1;
  return count;
}

/* The largest number on the way to the result, for a runtime that computes the operator's formula
 * in FP16. Normalizations with a stash_type say that they do not. */
static double
find_inner_peak(const QsQuantizer *quantizer, const QsNode *node)
{
  static const char *const squaring[] = {"InstanceNormalization", "LRN", "LpNormalization", NULL};
  static const char *const averaging[] = {"AveragePool", "GlobalAveragePool", "ReduceMean", NULL};
  const QsRange *range = qs_quantizer_range(quantizer, qs_node_output(node, 0));
  double input = find_peak(quantizer, qs_node_input(node, 0));
  double output = find_peak(quantizer, qs_node_output(node, 0));

  if (g_strv_contains(squaring, node->op) ||
      qs_node_get_int(node, "stash_type", QS_DTYPE_F32) != QS_DTYPE_F32)
    return input * input;
  if (g_strv_contains(averaging, node->op))
    return output * count_averaged(node);
  if (qs_node_is(node, "ReduceL2") || qs_node_is(node, "LpPool"))
    return pow(output, (double)qs_node_get_int(node, "p", 2));
  if (range && (qs_node_is(node, "Softplus") || g_str_has_prefix(node->op, "ReduceLogSum")))
    return expf(range->outer_max);
  if (qs_node_is(node, "Attention") && g_str_equal(node->domain, QS_DOMAIN_ONNX))
    return input * find_peak(quantizer, qs_node_input(node, 1));
  if (qs_node_is(node, "Gemm") || qs_node_is(node, "FusedMatMul"))
    return output / fmaxf(fabsf(qs_node_get_float(node, "alpha", 1)), G_MINFLOAT);
  return 0;
}

/* The inputs and then the outputs that FP16 would round. Returns: (nullable) */
static QsValue *
get_rounded(const QsNode *node, guint index)
{
  guint n_inputs = node->inputs->len;
  QsValue *value =
      index < n_inputs ? qs_node_input(node, index) : qs_node_output(node, index - n_inputs);

  return value && qs_dtype_is_float(value->type.dtype) &&
                 (index >= n_inputs || qs_node_input_follows_precision(node, index))
             ? value
             : NULL;
}

static gboolean
keep(const QsQuantizer *quantizer, const QsNode *node, const char *cause)
{
  qs_quantizer_report(
      quantizer, node, "kept-float", QS_SEVERITY_NOTE, _("Kept in FP32, as FP16 is too narrow"),
      _("This node stays in FP32. %s Set the node itself to FP16 to have that anyway."), cause);
  return FALSE;
}

static gboolean
check_ranges(const QsQuantizer *quantizer, const QsNode *node)
{
  for (guint i = 0; i < node->inputs->len + node->outputs->len; i++) {
    double peak = find_peak(quantizer, get_rounded(node, i));
    if (peak * HEADROOM > QS_HALF_MAX)
      return keep(quantizer, node,
                  _("On the samples, its numbers come near 65504, where FP16 ends, or pass it."));
    if (peak > 0 && peak < QS_HALF_LEAST_NORMAL)
      return keep(quantizer, node,
                  _("On the samples, all numbers of one of its tensors are below 0.00006, where "
                    "FP16 loses its digits."));
  }
  return find_inner_peak(quantizer, node) * HEADROOM <= QS_HALF_MAX ||
         keep(quantizer, node,
              _("On the samples, the squares, sums or powers inside it come near 65504, where FP16 "
                "ends, or pass it."));
}

/* What FP16 would do to the constant @value. */
static QsExtreme
judge_constant(const QsQuantizer *quantizer, QsValue *value)
{
  QsTensor *stored = qs_value_data(qs_value_skip_qdq(value));
  g_autoptr(GString) recipe = g_string_new("extreme ");

  if (!stored || stored->dtype == QS_DTYPE_F16)
    return QS_EXTREME_NONE;
  g_string_append(recipe, value->name);

  g_autoptr(GPtrArray) found = qs_memo_find(quantizer->memo, stored, recipe);
  if (!found) {
    g_autoptr(QsTensor) real = qs_value_dup_real_weight(value);
    QsHalfLosses losses = real ? qs_count_half_losses(real) : (QsHalfLosses){0};
    QsExtreme extreme = losses.n_overflowing > 0         ? QS_EXTREME_HUGE
                        : qs_half_losses_vanish(&losses) ? QS_EXTREME_TINY
                                                         : QS_EXTREME_NONE;
    found = qs_tensor_list_new();
    g_ptr_array_add(found, qs_tensor_new_scalar(QS_DTYPE_S32, extreme));
    qs_memo_add(quantizer->memo, stored, recipe, found);
  }
  return (QsExtreme)qs_tensor_get_int(found->pdata[0], 0);
}

/* Whether the result of @node is likely to be as huge as an operand. */
static gboolean
stays_huge(const QsNode *node, guint slot)
{
  static const char *const ops[] = {"Abs", "Add", "Concat", "Mul",   "Neg",
                                    "Sub", "Sum", "Relu",   "Where", NULL};

  return g_strv_contains(ops, node->op) || qs_passes_numbers_on(node) ||
         (qs_node_is(node, "Div") && slot == 0);
}

/* Needs no samples. An epsilon is followed to the division that it guards, and a huge constant for
 * as long as no range tells better. */
static gboolean
check_constants(const QsQuantizer *quantizer, const QsNode *node)
{
  const QsValue *output = qs_node_output(node, 0);
  QsExtreme *passed = &quantizer->decisions[node->handle].extreme;
  gboolean fits = TRUE;

  for (guint slot = 0; slot < node->inputs->len; slot++) {
    QsValue *input = get_rounded(node, slot);
    QsExtreme extreme = !input ? QS_EXTREME_NONE
                        : qs_value_is_weight(input)
                            ? judge_constant(quantizer, input)
                            : qs_quantizer_decision(quantizer, input->producer).extreme;
    if (extreme == QS_EXTREME_TINY && qs_is_offset(node, slot) && !qs_reaches_pole(output))
      continue;
    if (extreme == QS_EXTREME_TINY ? qs_reaches_pole(output)
                                   : extreme == QS_EXTREME_HUGE && stays_huge(node, slot) &&
                                         !qs_quantizer_range(quantizer, output))
      *passed = extreme;
    fits &= extreme == QS_EXTREME_NONE;
  }
  return fits || keep(quantizer, node,
                      _("It computes with a constant that would become infinite or 0 in FP16."));
}

static gboolean
overflows(const QsQuantizer *quantizer, const QsValue *value)
{
  const QsRange *range = value ? qs_quantizer_range(quantizer, value) : NULL;

  return range && find_peak(quantizer, value) >= QS_HALF_OVERFLOWING &&
         (range->outer_max >= QS_HALF_OVERFLOWING || !qs_is_sentinel(range->outer_min));
}

/* Only the first of a row of such nodes is reported. */
static void
report_overflow(const QsQuantizer *quantizer, const QsNode *node)
{
  const QsValue *culprit = NULL;

  for (guint i = 0; i < node->inputs->len + node->outputs->len; i++) {
    const QsValue *value = get_rounded(node, i);
    if (!overflows(quantizer, value))
      continue;
    if (i < node->inputs->len &&
        qs_quantizer_precision(quantizer, value->producer) == QS_PRECISION_FP16)
      return;
    culprit = culprit ? culprit : value;
  }
  if (culprit)
    qs_quantizer_report(
        quantizer, node, "fp16-overflow", QS_SEVERITY_ERROR, _("FP16 overflows"),
        _("“%s” reaches %g on the samples, and becomes infinite in this %s, since FP16 "
          "ends at 65504. Leave the node to the default or a rule, which keep it in "
          "FP32."),
        culprit->name, find_peak(quantizer, culprit), node->op);
}

/* Producers are checked first. */
static gboolean
check(const QsQuantizer *quantizer, const QsNode *node, QsChosenBy by)
{
  if (by == QS_CHOSEN_BY_NAME) {
    report_overflow(quantizer, node);
    return TRUE;
  }
  quantizer->configured->wants_calibration |= quantizer->aids.calibration == NULL;
  return check_constants(quantizer, node) && check_ranges(quantizer, node);
}

static gboolean
recognize(const QsNode *node)
{
  return qs_node_takes_precision(node) && qs_node_output(node, 0)->type.dtype == QS_DTYPE_F16;
}

const QsPrecisionMethod qs_fp16_method = {.recognize = recognize, .check = check};
