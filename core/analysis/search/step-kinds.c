#include "core/analysis/search/step-kinds.h"

static void
describe_value(GString *text, const QsValue *value, const QsValue *measure)
{
  g_string_append_c(text, qs_value_data(value) ? '=' : ' ');
  if (!value)
    return;
  g_string_append(text, qs_dtype_name(value->type.dtype));
  if (measure && qs_shape_equal(&value->type.shape, &measure->type.shape))
    g_string_append_c(text, '*');
  for (int i = 0; !measure && i < value->type.shape.rank; i++)
    g_string_append_printf(text, ",%" G_GINT64_FORMAT, value->type.shape.dims[i]);
}

/* Float attributes are scales and bounds, which take no time.
 * @measure: (nullable): the value that shapes are compared with; NULL to spell them out */
static char *
describe(const QsNode *node, const QsValue *measure)
{
  GString *text = g_string_new(node->op);

  for (guint i = 0; i < qs_node_n_reads(node); i++)
    describe_value(text, qs_node_read(node, i), measure);
  for (guint i = 0; i < node->outputs->len; i++)
    describe_value(text, qs_node_output(node, i), measure);
  for (guint i = 0; i < node->attrs->len; i++) {
    const QsAttr *attr = g_ptr_array_index(node->attrs, i);
    if (attr->kind == QS_ATTR_INT || attr->kind == QS_ATTR_INTS || attr->kind == QS_ATTR_STRING) {
      g_autofree char *content = qs_attr_to_string(attr);
      g_string_append_printf(text, " %s:%s", attr->name, content);
    }
  }
  return g_string_free(text, FALSE);
}

char *
qs_describe_step_kind(const QsNode *node)
{
  return describe(node, NULL);
}

char *
qs_describe_step_family(const QsNode *node)
{
  return describe(node, qs_node_output(node, 0));
}

/* Wider integers may be indices, for which only 0 is safe. */
QsTensor *
qs_make_up_feed(QsDtype dtype, const QsShape *shape)
{
  QsTensor *tensor = qs_tensor_new(dtype, shape, NULL);
  const gsize period = 61;

  if (!tensor || !(qs_dtype_is_float(dtype) || qs_dtype_is_8bit(dtype)) || qs_dtype_bits(dtype) < 8)
    return tensor;

  char *data = qs_tensor_edit(tensor);
  for (gsize i = 0; i < MIN(period, tensor->count); i++)
    qs_tensor_set(tensor, i, (double)(1 + i * 37 % period) / (qs_dtype_is_float(dtype) ? 32 : 1));
  for (gsize done = period * qs_dtype_bits(dtype) / 8; done < tensor->n_bytes; done *= 2)
    memcpy(data + done, data, MIN(done, tensor->n_bytes - done));
  return tensor;
}
