/* Repairs that take away conversions which the graph does not need. */
#include "core/quantize/repairs/repair-kind.h"

#include "core/passes/common/folded-clamp.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Half precision holds 8-bit numbers well enough, unless they overflow or become subnormal. */
static gboolean
can_be_undone(const QsNode *dq)
{
  QsDtype real = qs_node_output(dq, 0)->type.dtype;
  float low, high;

  qs_get_real_range(dq, &low, &high);
  return real == QS_DTYPE_F32 ||
         (real == QS_DTYPE_F16 && qs_dtype_bits(qs_node_quantized_dtype(dq)) <= 8 &&
          MAX(fabsf(low), fabsf(high)) <= QS_HALF_MAX &&
          fabs(qs_scalar_of(qs_node_input(dq, 1))) >= QS_HALF_LEAST_NORMAL);
}

/* The integers that @q would only make again. Returns: (nullable) */
static QsValue *
find_same_integers(const QsNode *q)
{
  if (!qs_node_is_q(q) || qs_value_escapes(qs_node_output(q, 0)))
    return NULL;

  const QsValue *input = qs_node_input(q, 0);
  if (qs_value_dq(input) && qs_same_params(qs_value_dq(input), q) &&
      can_be_undone(qs_value_dq(input)))
    return qs_node_input(qs_value_dq(input), 0);
  for (guint i = 0; i < input->uses->len && qs_value_use(input, i).node != q; i++) {
    QsUse use = qs_value_use(input, i);
    if (use.slot == 0 && qs_node_is_q(use.node) && qs_same_params(use.node, q))
      return qs_node_output(use.node, 0);
  }
  return NULL;
}

gboolean
qs_q_is_redundant(const QsNode *q)
{
  return find_same_integers(q) != NULL;
}

static void
merge(QsNode *q)
{
  qs_forward(qs_node_output(q, 0), find_same_integers(q));
}

static QsValue *
float_side(const QsNode *conversion)
{
  return qs_node_is_q(conversion) ? qs_node_input(conversion, 0) : qs_node_output(conversion, 0);
}

static gboolean
has_shape_reader(const QsNode *conversion)
{
  const QsValue *floats = float_side(conversion);

  for (guint i = 0; i < floats->uses->len; i++)
    if (qs_node_is(qs_value_use(floats, i).node, "Shape"))
      return qs_has_scalar_params(conversion);
  return FALSE;
}

static void
move_shape_readers(QsNode *conversion)
{
  QsValue *floats = float_side(conversion);
  QsValue *integers =
      qs_node_is_q(conversion) ? qs_node_output(conversion, 0) : qs_node_input(conversion, 0);

  for (guint i = floats->uses->len; i-- > 0;)
    if (qs_node_is(qs_value_use(floats, i).node, "Shape"))
      qs_node_set_input(qs_value_use(floats, i).node, qs_value_use(floats, i).slot, integers);
  qs_value_release(floats);
}

static gboolean
ends_pair(const QsNode *dq)
{
  const QsNode *q = qs_node_is_dq(dq) ? qs_node_input(dq, 0)->producer : NULL;

  return q && qs_node_is_q(q) &&
         qs_node_input(q, 0)->type.dtype == qs_node_output(dq, 0)->type.dtype;
}

static void
skip_pair(QsNode *dq)
{
  QsNode *q = qs_node_input(dq, 0)->producer;
  QsValue *output = qs_node_output(dq, 0);

  qs_restore_folded_clamp(q,
                          qs_guess_folded_clamp(q, qs_node_has_flag(qs_node_input(q, 0)->producer,
                                                                    QS_OP_NON_NEGATIVE)));
  qs_forward_or_copy(output, qs_node_input(q, 0));
}

const QsRepairKind qs_repair_merge_pairs = {"merge-pairs", N_("Merge the equal Q/DQ pairs"),
                                            .test = qs_q_is_redundant, .edit = merge};
const QsRepairKind qs_repair_shape_of_integers = {
    "shape-of-integers", N_("Take the shape from the integers"), .test = has_shape_reader,
    .edit = move_shape_readers};
const QsRepairKind qs_repair_float = {"float", N_("Leave in float"), .test = ends_pair,
                                      .edit = skip_pair, .is_lossy = TRUE};
