#include "core/graph/elements.h"

#include "core/graph/geometry.h"
#include "core/graph/infer.h"

#define ANY ((QsElement){0, QS_ELEMENT_ANY})
#define KNOWN(number) ((QsElement){(number), QS_ELEMENT_KNOWN})

static gsize
size_of(const QsElements *elements)
{
  return offsetof(QsElements, items) + (gsize)elements->count * sizeof(QsElement);
}

QsElements *
qs_elements_dup(const QsElements *elements)
{
  /* Read through memcpy alone, since the copy is shorter than its type. */
  int count;

  memcpy(&count, elements, sizeof count);
  return g_memdup2(elements, offsetof(QsElements, items) + (gsize)count * sizeof(QsElement));
}

static int
tracked_count(const QsValue *value)
{
  QsDtype dtype = value ? value->type.dtype : QS_DTYPE_UNKNOWN;

  if (dtype != QS_DTYPE_S64 && dtype != QS_DTYPE_S32 && dtype != QS_DTYPE_BOOL)
    return -1;
  gint64 count = qs_shape_count(&value->type.shape);
  return count > QS_MAX_TRACKED_ELEMENTS ? -1 : (int)count;
}

gboolean
qs_value_get_elements(const QsValue *value, QsElements *elements)
{
  const QsTensor *data = qs_value_data(value);

  elements->count = tracked_count(value);
  if (elements->count < 0)
    return FALSE;
  if (value->elements) {
    memcpy(elements, value->elements, size_of(elements));
    return TRUE;
  }

  gboolean loaded = data && qs_tensor_data(data, NULL);
  for (int i = 0; i < elements->count; i++)
    elements->items[i] = loaded ? KNOWN(qs_tensor_get_int(data, (gsize)i)) : ANY;
  return TRUE;
}

int
qs_value_get_ints(const QsValue *value, gint64 *ints, int capacity)
{
  const QsTensor *data = qs_value_data(value);
  QsElements elements;

  /* A constant may be longer than what inference follows, as a Split's sizes are. */
  if (data && data->dtype == QS_DTYPE_S64 && data->count > QS_MAX_TRACKED_ELEMENTS &&
      data->count <= (gsize)capacity)
    return qs_tensor_read(data, ints, NULL) ? (int)data->count : -1;
  if (!qs_value_get_elements(value, &elements) || elements.count > capacity)
    return -1;
  for (int i = 0; i < elements.count; i++) {
    if (elements.items[i].kind != QS_ELEMENT_KNOWN)
      return -1;
    ints[i] = elements.items[i].number;
  }
  return elements.count;
}

gint64
qs_element_to_dim(QsElement element)
{
  if (element.kind == QS_ELEMENT_FREE_DIM)
    return element.number;
  return element.kind == QS_ELEMENT_KNOWN && element.number >= 0 ? element.number : QS_DIM_UNKNOWN;
}

static QsElement
from_dim(gint64 dim)
{
  return (QsElement){dim, dim >= 0 ? QS_ELEMENT_KNOWN : QS_ELEMENT_FREE_DIM};
}

static gboolean
is_number(QsElement element, gint64 number)
{
  return element.kind == QS_ELEMENT_KNOWN && element.number == number;
}

/* Each of these fills result->items; result->count is set. */

static gboolean
follow_shape(const QsNode *node, QsElements *result)
{
  const QsShape *shape = &qs_node_input(node, 0)->type.shape;
  gint64 start = CLAMP(qs_node_get_int(node, "start", 0), -shape->rank, shape->rank);

  if (start < 0)
    start += shape->rank;
  for (int i = 0; i < result->count && start + i < shape->rank; i++)
    result->items[i] = from_dim(shape->dims[start + i]);
  return TRUE;
}

static gboolean
follow_size(const QsNode *node, QsElements *result)
{
  result->items[0] = from_dim(qs_shape_count(&qs_node_input(node, 0)->type.shape));
  return TRUE;
}

static gboolean
follow_copy(const QsNode *node, QsElements *result)
{
  gboolean to_bool = qs_node_output(node, 0)->type.dtype == QS_DTYPE_BOOL;
  gboolean to_s32 = qs_node_output(node, 0)->type.dtype == QS_DTYPE_S32;
  QsElements input;

  if (!qs_value_get_elements(qs_node_input(node, 0), &input) ||
      (input.count != result->count && input.count != 1))
    return FALSE;
  for (int i = 0; i < result->count; i++) {
    QsElement element = input.items[i % input.count];
    if (to_bool)
      element = element.kind == QS_ELEMENT_KNOWN ? KNOWN(element.number != 0) : ANY;
    else if (to_s32 && element.kind == QS_ELEMENT_KNOWN)
      element.number = (gint32)element.number;
    result->items[i] = element;
  }
  return TRUE;
}

static gboolean
get_list(const QsValue *value, QsElements *elements)
{
  return qs_value_get_elements(value, elements) && value->type.shape.rank <= 1;
}

static gboolean
follow_gather(const QsNode *node, QsElements *result)
{
  gint64 indices[QS_MAX_TRACKED_ELEMENTS];
  QsElements data;

  if (!get_list(qs_node_input(node, 0), &data) ||
      qs_value_get_ints(qs_node_input(node, 1), indices, QS_MAX_TRACKED_ELEMENTS) != result->count)
    return FALSE;
  for (int i = 0; i < result->count; i++)
    if (indices[i] >= -data.count && indices[i] < data.count)
      result->items[i] = data.items[indices[i] < 0 ? indices[i] + data.count : indices[i]];
  return TRUE;
}

static gboolean
follow_slice(const QsNode *node, QsElements *result)
{
  QsElements data;
  QsSlice slice;

  if (!get_list(qs_node_input(node, 0), &data) || !qs_node_get_slice(node, &slice) ||
      slice.output.rank != 1)
    return FALSE;
  for (int i = 0; i < result->count; i++)
    result->items[i] = data.items[slice.start[0] + i * slice.step[0]];
  return TRUE;
}

static gboolean
follow_concat(const QsNode *node, QsElements *result)
{
  int filled = 0;

  for (guint i = 0; i < node->inputs->len; i++) {
    QsElements part;
    if (!get_list(qs_node_input(node, i), &part) || filled + part.count > result->count)
      return FALSE;
    memcpy(result->items + filled, part.items, (gsize)part.count * sizeof(QsElement));
    filled += part.count;
  }
  return TRUE;
}

static gboolean
follow_constant_of_shape(const QsNode *node, QsElements *result)
{
  const QsAttr *attr = qs_node_attr(node, "value");

  if (!attr || !attr->tensor)
    return FALSE;
  for (int i = 0; i < result->count; i++)
    result->items[i] = KNOWN(qs_tensor_get_int(attr->tensor, 0));
  return TRUE;
}

static QsElement
combine_known(const QsNode *node, gint64 a, gint64 b)
{
  gint64 number;

  if (qs_node_is(node, "Add"))
    return __builtin_add_overflow(a, b, &number) ? ANY : KNOWN(number);
  if (qs_node_is(node, "Sub"))
    return __builtin_sub_overflow(a, b, &number) ? ANY : KNOWN(number);
  if (qs_node_is(node, "Mul"))
    return __builtin_mul_overflow(a, b, &number) ? ANY : KNOWN(number);
  if (qs_node_is(node, "Div"))
    return b > 0 ? KNOWN(a / b) : ANY;
  if (qs_node_is(node, "Mod"))
    return a >= 0 && b > 0 ? KNOWN(a % b) : ANY;
  return KNOWN(a == b);
}

static QsElement
combine(const QsNode *node, QsElement a, QsElement b)
{
  if (a.kind == QS_ELEMENT_KNOWN && b.kind == QS_ELEMENT_KNOWN)
    return combine_known(node, a.number, b.number);
  if (qs_node_is(node, "Equal")) {
    /* How exporters write "expand to this shape, where -1 keeps a dimension". */
    gboolean never = a.kind == QS_ELEMENT_FREE_DIM && b.kind == QS_ELEMENT_KNOWN && b.number < 0;
    return never ? KNOWN(0) : ANY;
  }
  if (qs_node_is(node, "Mod"))
    return ANY;

  gint64 neutral = qs_node_is(node, "Mul") || qs_node_is(node, "Div");
  if (is_number(b, neutral))
    return a;
  return is_number(a, neutral) && (qs_node_is(node, "Mul") || qs_node_is(node, "Add")) ? b : ANY;
}

static gboolean
get_operand(const QsNode *node, guint slot, int count, QsElements *operand)
{
  return qs_value_get_elements(qs_node_input(node, slot), operand) &&
         (operand->count == 1 || operand->count == count);
}

static gboolean
follow_binary(const QsNode *node, QsElements *result)
{
  QsElements a, b;

  if (!get_operand(node, 0, result->count, &a) || !get_operand(node, 1, result->count, &b))
    return FALSE;
  for (int i = 0; i < result->count; i++)
    result->items[i] = combine(node, a.items[i % a.count], b.items[i % b.count]);
  return TRUE;
}

static gboolean
follow_where(const QsNode *node, QsElements *result)
{
  QsElements operands[3];

  for (guint slot = 0; slot < 3; slot++)
    if (!get_operand(node, slot, result->count, &operands[slot]))
      return FALSE;
  for (int i = 0; i < result->count; i++) {
    QsElement condition = operands[0].items[i % operands[0].count];
    const QsElements *chosen = &operands[condition.number ? 1 : 2];
    if (condition.kind == QS_ELEMENT_KNOWN)
      result->items[i] = chosen->items[i % chosen->count];
  }
  return TRUE;
}

static const struct {
  const char *op;
  gboolean (*follow)(const QsNode *node, QsElements *result);
} followers[] = {
    {"Add", follow_binary},     {"Cast", follow_copy},
    {"Concat", follow_concat},  {"ConstantOfShape", follow_constant_of_shape},
    {"Div", follow_binary},     {"Equal", follow_binary},
    {"Expand", follow_copy},    {"Flatten", follow_copy},
    {"Gather", follow_gather},  {"Identity", follow_copy},
    {"Mod", follow_binary},     {"Mul", follow_binary},
    {"Reshape", follow_copy},   {"Shape", follow_shape},
    {"Size", follow_size},      {"Slice", follow_slice},
    {"Squeeze", follow_copy},   {"Sub", follow_binary},
    {"Unsqueeze", follow_copy}, {"Where", follow_where},
};

void
qs_node_follow_elements(QsNode *node)
{
  QsValue *output = qs_node_output(node, 0);
  int count = tracked_count(output);

  if (count <= 0)
    return;
  for (guint i = 0; i < G_N_ELEMENTS(followers); i++) {
    if (!qs_node_is(node, followers[i].op))
      continue;
    QsElements result = {.count = count};
    if (followers[i].follow(node, &result))
      output->elements = qs_elements_dup(&result);
    return;
  }
}
