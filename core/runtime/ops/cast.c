/* Cast and CastLike. */
#include "core/runtime/convert.h"
#include "core/runtime/ops/families.h"

static void
cast_range(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const QsOperand *x = op->in[0], *y = op->out[0];
  const char *source = (const char *)x->data + begin * qs_dtype_bits(x->dtype) / 8;
  char *target = (char *)y->data + begin * qs_dtype_bits(y->dtype) / 8;

  if (qs_dtype_is_minifloat(y->dtype))
    qs_convert_by_rules(x->dtype, source, y->dtype, *(const QsMinifloatRules *)op->state, target,
                        end - begin);
  else
    qs_convert(op->kernels, x->dtype, source, y->dtype, target, end - begin);
}

static void
run_cast(QsOp *op)
{
  qs_threads_run(op->threads, op->out[0]->count, QS_GRAIN, cast_range, op);
}

static gboolean
bind_cast(QsOp *op)
{
  const QsOperand *x = op->in[0], *y = op->out[0];

  if (x->dtype == y->dtype)
    return qs_op_alias(op);
  if (!qs_can_convert(x->dtype, y->dtype)) {
    g_autofree char *reason = g_strdup_printf(_("there is no conversion from %s to %s"),
                                              qs_dtype_name(x->dtype), qs_dtype_name(y->dtype));
    return qs_op_unsupported(op, reason);
  }

  int mode = qs_op_get_choice(op, "round_mode", "up down nearest");
  if (mode < 0)
    return FALSE;
  QsMinifloatRules *rules = qs_op_start(op, "cast_", run_cast, sizeof *rules);
  *rules = (QsMinifloatRules){!qs_node_get_int(op->node, "saturate", 1), (QsRoundMode)mode};
  return qs_op_keeps_shape(op);
}

const QsOperator qs_cast_operators[] = {
    {"Cast", bind_cast, "p > p", QS_LAYOUT_SHARED},
    {"CastLike", bind_cast, "p _ > p", QS_LAYOUT_SHARED},
    {NULL},
};
