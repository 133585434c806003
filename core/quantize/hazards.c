/* Where a precision would break a node, or cannot be had. */
#include "core/quantize/quantizer.h"

#include "core/passes/common/constants.h"
#include "core/passes/group.h"

#include <float.h>
#include <glib/gi18n-lib.h>

/* How far a mask is followed to its Softmax, and a zero to its Log or Div. */
#define MAX_MASK_STEPS 8
#define MAX_ZERO_STEPS 3
/* A score this far below another has no share in a Softmax. */
#define HIDING_DISTANCE 20

static gboolean
reaches_softmax(const QsValue *value, guint n_steps)
{
  static const char *const carriers[] = {
      "Add", "Cast", "Concat", "DequantizeLinear", "Div",   "Max",
      "Min", "Mul",  "Sub",    "QuantizeLinear",   "Where", NULL};

  for (guint i = 0; value && i < value->uses->len; i++) {
    const QsNode *node = qs_value_use(value, i).node;
    if (qs_node_is(node, "Softmax") || qs_node_is(node, "LogSoftmax") ||
        (n_steps > 0 && (qs_node_is_one_of(node, carriers) || qs_passes_numbers_on(node)) &&
         reaches_softmax(qs_node_output(node, 0), n_steps - 1)))
      return TRUE;
  }
  return FALSE;
}

gboolean
qs_holds_mask(const QsValue *value, float min, float max)
{
  if (min > -50 || -min <= 8 * max || qs_node_is_float_layer(value->producer))
    return FALSE;
  return min < QS_MASK_BELOW || reaches_softmax(value, MAX_MASK_STEPS);
}

float
qs_mask_floor(float min, float max)
{
  /* A bare mask has two numbers, so its step may be wide. Scores lie about evenly around 0. */
  return MAX(min, max > 0 ? -3 * max - HIDING_DISTANCE : -255);
}

static gboolean
is_pole(QsUse use)
{
  return qs_node_is(use.node, "Log") || qs_node_is(use.node, "Reciprocal") ||
         (qs_node_is(use.node, "Div") && use.slot == 1) ||
         (qs_node_is(use.node, "Pow") && use.slot == 0 &&
          qs_scalar_of(qs_node_input(use.node, 1)) < 0);
}

/* The node that a zero in @value would make infinite. Returns: (nullable) */
static const QsNode *
find_pole(const QsValue *value, guint n_steps)
{
  static const char *const keep_zero[] = {"Abs", "Cast", "Mul", "Neg", "Pow", "Relu", "Sqrt", NULL};

  for (guint i = 0; value && i < value->uses->len; i++) {
    QsUse use = qs_value_use(value, i);
    const QsNode *node = use.node;
    if (is_pole(use))
      return node;

    const QsNode *pole =
        n_steps > 0 && (qs_node_is_one_of(node, keep_zero) || qs_passes_numbers_on(node))
            ? find_pole(qs_node_output(node, 0), n_steps - 1)
            : NULL;
    if (pole)
      return pole;
  }
  return NULL;
}

gboolean
qs_reaches_pole(const QsValue *value)
{
  return find_pole(value, MAX_ZERO_STEPS) != NULL;
}

/* Samples to come may hold smaller numbers than these did. */
static gboolean
may_round_to_zero(const QsRange *range)
{
  return range->min < range->max / 64 && range->max > range->min / 64;
}

static gboolean
check_pole(const QsQuantizer *quantizer, const QsNode *node, const QsValue *value,
           const QsNode *pole, QsChosenBy by)
{
  const QsRange *range = pole ? qs_quantizer_range(quantizer, value) : NULL;

  if (!pole || (range && !may_round_to_zero(range)))
    return TRUE;
  if (by == QS_CHOSEN_BY_NAME)
    qs_quantizer_report(quantizer, node, "rounds-to-zero", QS_SEVERITY_WARNING,
                        _("INT8 may give infinities"),
                        _("In 8 bits, the small numbers of “%s” become 0, of which a %s makes an "
                          "infinity. Leave this %s in float."),
                        value->name, pole->op, node->op);
  else
    qs_quantizer_report(
        quantizer, node, "kept-float", QS_SEVERITY_NOTE,
        _("Kept in float, as a 0 would give infinities"),
        _("This %s is not quantized: in 8 bits, the small numbers of “%s” would "
          "become 0, of which a %s makes an infinity. Set the node itself to INT8 to "
          "quantize it anyway."),
        node->op, value->name, pole->op);
  return by == QS_CHOSEN_BY_NAME;
}

static gboolean
check_poles(const QsQuantizer *quantizer, const QsNode *node, QsChosenBy by)
{
  const QsValue *output = qs_node_output(node, 0);

  for (guint slot = 0; slot < node->inputs->len; slot++) {
    QsValue *input = qs_node_input(node, slot);
    if (input && is_pole((QsUse){(QsNode *)node, slot}) && !qs_value_is_weight(input) &&
        !check_pole(quantizer, node, input, node, by))
      return FALSE;
  }
  return qs_quantizer_gives_floats(quantizer, node) ||
         check_pole(quantizer, node, output, find_pole(output, MAX_ZERO_STEPS), by);
}

typedef gboolean (*ValueCheck)(const QsQuantizer *quantizer, const QsNode *node, QsValue *value,
                               QsChosenBy by);

/* Checks each tensor that an INT8 @node would have rounded. */
static gboolean
check_values(const QsQuantizer *quantizer, const QsNode *node, ValueCheck check, QsChosenBy by)
{
  guint n_inputs = node->inputs->len;
  guint n_outputs = qs_quantizer_gives_floats(quantizer, node) ? 0 : node->outputs->len;

  for (guint i = 0; i < n_inputs + n_outputs; i++) {
    QsValue *value = i < n_inputs ? qs_node_input(node, i) : qs_node_output(node, i - n_inputs);
    if (value && qs_dtype_is_float(value->type.dtype) &&
        (i >= n_inputs || qs_node_input_has_main_type(node, i)) &&
        !check(quantizer, node, value, by))
      return FALSE;
  }
  return TRUE;
}

static gboolean
check_range(const QsQuantizer *quantizer, const QsNode *node, QsValue *value, QsChosenBy by)
{
  if (quantizer->aids.calibration && !qs_quantizer_range(quantizer, value) &&
      !qs_value_is_weight(value) && !qs_value_dq(value)) {
    qs_quantizer_report(quantizer, node, "kept-float",
                        by == QS_CHOSEN_BY_NAME ? QS_SEVERITY_WARNING : QS_SEVERITY_NOTE,
                        _("Kept in float, without a range"),
                        _("This %s is not quantized: calibration gave no range for “%s”, which the "
                          "model does not compute in a run."),
                        node->op, value->name);
    return FALSE;
  }
  return TRUE;
}

/* A calibration stores an infinity as the largest float. Steps that reach it round all else to 0.
 */
static gboolean
check_finite(const QsQuantizer *quantizer, const QsNode *node, QsValue *value, QsChosenBy by)
{
  const QsRange *range = qs_quantizer_range(quantizer, value);

  if (!range || (range->min > -FLT_MAX && range->max < FLT_MAX) ||
      qs_holds_mask(value, range->min, range->max))
    return TRUE;
  qs_quantizer_report(
      quantizer, node, "kept-float", QS_SEVERITY_WARNING, _("Kept in float beside an infinity"),
      _("This %s is not quantized: “%s” held an infinity during calibration, which no "
        "8-bit range can hold. If it should not, calibrate on other samples."),
      node->op, value->name);
  return FALSE;
}

static gboolean
check_mask(const QsQuantizer *quantizer, const QsNode *node, QsValue *value, QsChosenBy by)
{
  const QsRange *range = qs_quantizer_range(quantizer, value);
  float min = range ? range->min : 0, max = range ? range->max : 0;

  if (by == QS_CHOSEN_BY_NAME)
    return TRUE;
  if (qs_value_data(value) && !qs_node_is_float_layer(node) &&
      reaches_softmax(value, MAX_MASK_STEPS))
    qs_measure_constant(value, &min, &max, NULL);
  if (!qs_holds_mask(value, min, max))
    return TRUE;
  qs_quantizer_report(
      quantizer, node, "kept-float", QS_SEVERITY_NOTE, _("Kept in float beside a mask"),
      _("This %s is not quantized: “%s” holds huge negative numbers, as an attention "
        "mask does, which do not fit in 8 bits beside the others. Set the node itself "
        "to INT8 to quantize it with the mask cut short."),
      node->op, value->name);
  return FALSE;
}

void
qs_quantizer_note_mask(const QsQuantizer *quantizer, const QsNode *node)
{
  if (qs_integer_form(node))
    check_values(quantizer, node, check_mask, QS_CHOSEN_BY_DEFAULT);
}

/* Integer kernels take one constant for each channel as a bias, and no factors beside it. */
static gboolean
check_bias(const QsQuantizer *quantizer, const QsNode *node, QsChosenBy by)
{
  if (by == QS_CHOSEN_BY_NAME || !qs_node_is_float_layer(node) || !qs_node_input(node, 2) ||
      (qs_find_layer_bias(quantizer, node) &&
       (qs_has_weights(node) ||
        (qs_node_get_float(node, "alpha", 1) == 1 && qs_node_get_float(node, "beta", 1) == 1))))
    return TRUE;
  qs_quantizer_report(quantizer, node, "kept-float", QS_SEVERITY_NOTE,
                      _("Kept in float for its bias"),
                      _("This %s is not quantized: an integer kernel can add only one constant for "
                        "each output channel, and “%s” is not that."),
                      node->op, qs_node_input(node, 2)->name);
  return FALSE;
}

static gboolean
check_pool(const QsQuantizer *quantizer, const QsNode *node, QsChosenBy by)
{
  if (by == QS_CHOSEN_BY_NAME || !qs_pool_overhangs(node) || !qs_pool_has_padding(node))
    return TRUE;
  qs_quantizer_report(quantizer, node, "kept-float", QS_SEVERITY_NOTE,
                      _("Kept in float for its last window"),
                      _("This AveragePool is not quantized: with ceil_mode and count_include_pad, "
                        "ONNX Runtime’s integer kernel gives wrong values at the edges."));
  return FALSE;
}

gboolean
qs_pool_has_padding(const QsNode *pool)
{
  gsize count;
  const gint64 *pads = qs_node_get_ints(pool, "pads", &count);

  for (gsize i = 0; i < count; i++)
    if (pads[i] != 0)
      return TRUE;
  return g_str_has_prefix(qs_node_get_string(pool, "auto_pad", ""), "SAME");
}

gboolean
qs_quantizer_check_exactness(const QsQuantizer *quantizer, const QsNode *node,
                             QsPrecision precision, QsChosenBy by)
{
  const char *reader = g_hash_table_lookup(quantizer->aids.exact_nodes,
                                           qs_graph_node(quantizer->source, node->handle)->id);

  if (!reader)
    return TRUE;
  if (by == QS_CHOSEN_BY_NAME)
    qs_quantizer_report(
        quantizer, node, "rounds-exact-numbers", QS_SEVERITY_ERROR,
        _("Rounds numbers that must stay exact"),
        _("This node is set to %s, but its numbers are on their way to the operator "
          "%s, where a small rounding gives another index, size, angle or verdict. "
          "Leave the node to the default or a rule, which keep it in FP32."),
        qs_precision_name(precision), reader);
  else
    qs_quantizer_report(quantizer, node, "kept-float", QS_SEVERITY_NOTE,
                        _("Kept in FP32, as its numbers must stay exact"),
                        _("This node is not %s: its numbers are on their way to the operator %s, "
                          "where a small rounding gives another index, size, angle or verdict."),
                        qs_precision_name(precision), reader);
  return by == QS_CHOSEN_BY_NAME;
}

gboolean
qs_quantizer_check_int8(const QsQuantizer *quantizer, const QsNode *node, QsChosenBy by)
{
  return check_values(quantizer, node, check_range, by) &&
         check_values(quantizer, node, check_finite, by) &&
         check_values(quantizer, node, check_mask, by) && check_bias(quantizer, node, by) &&
         check_poles(quantizer, node, by) && check_pool(quantizer, node, by);
}
