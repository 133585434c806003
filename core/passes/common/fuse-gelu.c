/* x * 0.5 * (1 + erf(x / √2)), with the two products in either order. */
#include "core/passes/common/common.h"

#include "core/passes/edit.h"

#include <math.h>

static gboolean
is_near(const QsValue *value, double number)
{
  return fabs(qs_scalar_of(value) - number) < 1e-5 && value->type.shape.rank <= 1;
}

/* The consumer of @value if it is @op with the constant @number. Returns: (nullable) */
static QsNode *
next_with_constant(const QsValue *value, const char *op, double number)
{
  QsNode *next = qs_only_consumer_if(value, op);

  return next && is_near(qs_other_input(next, value), number) ? next : NULL;
}

static gboolean
fuse_gelu(QsPassContext *context, QsNode *erf)
{
  const QsNode *div =
      qs_node_is(erf, "Erf") ? qs_private_producer(qs_node_input(erf, 0), "Div") : NULL;

  if (!div || !is_near(qs_node_input(div, 1), G_SQRT2))
    return FALSE;

  QsValue *x = qs_node_input(div, 0);
  const QsNode *add = next_with_constant(qs_node_output(erf, 0), "Add", 1);
  QsNode *product = add ? qs_only_consumer_if(qs_node_output(add, 0), "Mul") : NULL;
  if (!product || x->type.shape.rank == 0)
    return FALSE;

  const QsValue *factor = qs_other_input(product, qs_node_output(add, 0));
  QsNode *half =
      factor == x ? next_with_constant(qs_node_output(product, 0), "Mul", 0.5) : factor->producer;
  if (!qs_node_is(half, "Mul"))
    return FALSE;
  if (factor != x && (!qs_value_only_consumer(factor) || !is_near(qs_other_input(half, x), 0.5) ||
                      (qs_node_input(half, 0) != x && qs_node_input(half, 1) != x)))
    return FALSE;

  const QsNode *parts[] = {div, add, product, half};
  for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
    qs_node_add_origins(erf, parts[i]);
  qs_node_set_op(erf, QS_DOMAIN_MICROSOFT, "Gelu");
  qs_replace_input(erf, 0, x);
  qs_absorb(erf, factor == x ? half : product);
  return TRUE;
}

const QsPass qs_pass_fuse_gelu = {"fuse-gelu", fuse_gelu};
