/* Operators that make, read or change a shape, and leave the elements' order alone. */
#include "core/graph/infer-private.h"

#include "core/graph/elements.h"
#include "core/graph/geometry.h"

#include <glib/gi18n-lib.h>
#include <math.h>

void
qs_infer_constant(QsInference *inference)
{
  QsValue *output = qs_node_output(inference->node, 0);

  if (!output || inference->node->attrs->len != 1)
    return;
  output->known = qs_attr_dup_tensor(g_ptr_array_index(inference->node->attrs, 0));
  if (output->known)
    output->type = (QsType){output->known->dtype, output->known->shape};
}

/* The shape that the integer list in @slot spells out. */
static QsShape
read_shape(QsInference *inference, guint slot)
{
  QsShape shape = QS_SHAPE_SCALAR;
  QsElements elements;

  if (!qs_value_get_elements(qs_node_input(inference->node, slot), &elements))
    return QS_SHAPE_UNKNOWN;
  for (int i = 0; i < elements.count; i++)
    qs_infer_append(inference, &shape, qs_element_to_dim(elements.items[i]));
  return shape;
}

void
qs_infer_constant_of_shape(QsInference *inference)
{
  const QsAttr *value = qs_node_attr(inference->node, "value");

  qs_infer_expect_shape(inference, 0);
  *qs_infer_output(inference, 0) = (QsType){
      value && value->tensor ? value->tensor->dtype : QS_DTYPE_F32, read_shape(inference, 0)};
}

static gint64
clamp_position(gint64 position, int rank)
{
  position = CLAMP(position, -rank, rank);
  return position < 0 ? position + rank : position;
}

void
qs_infer_shape(QsInference *inference)
{
  int rank = qs_infer_input(inference, 0)->shape.rank;
  gint64 length = QS_DIM_UNKNOWN;

  if (rank >= 0)
    length = MAX(clamp_position(qs_node_get_int(inference->node, "end", rank), rank) -
                     clamp_position(qs_node_get_int(inference->node, "start", 0), rank),
                 0);
  *qs_infer_output(inference, 0) = (QsType){QS_DTYPE_S64, QS_SHAPE(length)};
}

void
qs_infer_size(QsInference *inference)
{
  *qs_infer_output(inference, 0) = (QsType){QS_DTYPE_S64, QS_SHAPE_SCALAR};
}

static double
read_number(const QsValue *value)
{
  gint64 integer;

  if (qs_value_get_ints(value, &integer, 1) == 1)
    return (double)integer;
  return qs_value_data(value) ? qs_tensor_get(qs_value_data(value), 0) : NAN;
}

void
qs_infer_range(QsInference *inference)
{
  const QsNode *node = inference->node;
  double start = read_number(qs_node_input(node, 0));
  double step = read_number(qs_node_input(node, 2));
  double count = step == 0 ? NAN : ceil((read_number(qs_node_input(node, 1)) - start) / step);
  gint64 length = QS_DIM_UNKNOWN;
  QsElements limit;

  qs_infer_expect_shape(inference, 0);
  if (fabs(count) < 0x1p53)
    length = MAX((gint64)count, 0);
  else if (start == 0 && step == 1 && qs_value_get_elements(qs_node_input(node, 1), &limit) &&
           limit.count == 1)
    length = qs_element_to_dim(limit.items[0]);
  qs_infer_output(inference, 0)->shape = QS_SHAPE(length);
}

/* The dimension that gives @partial (where it is 1 so far) as many elements as @whole. Symbols
 * that both have cancel out. */
static gint64
solve_dim(QsShape whole, QsShape partial)
{
  gint64 product = 1;

  for (int i = 0; i < partial.rank; i++)
    for (int j = 0; j < whole.rank; j++)
      if (partial.dims[i] < QS_DIM_UNKNOWN && partial.dims[i] == whole.dims[j])
        partial.dims[i] = whole.dims[j] = 1;

  /* Where both are empty, as a detector's list of boxes may be, the other dimensions decide. */
  if (qs_shape_count(&partial) == 0 && qs_shape_count(&whole) == 0)
    for (int i = 0; i < QS_MAX_RANK; i++) {
      whole.dims[i] = MAX(whole.dims[i], 1);
      partial.dims[i] = MAX(partial.dims[i], 1);
    }

  gint64 free_dim = 1;
  for (int i = 0; i < whole.rank; i++) {
    if (whole.dims[i] < 0)
      free_dim = qs_dim_multiply(free_dim, whole.dims[i]);
    else
      product = qs_dim_multiply(product, whole.dims[i]);
  }

  gint64 divisor = qs_shape_count(&partial);
  if (whole.rank < 0 || divisor <= 0 || product < 0)
    return QS_DIM_UNKNOWN;
  if (free_dim == 1)
    return product / divisor;
  return product == divisor ? free_dim : QS_DIM_UNKNOWN;
}

void
qs_infer_reshape(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  gboolean zero_copies = !qs_node_get_int(inference->node, "allowzero", 0);
  QsElements target;
  int open_axis = -1;

  if (qs_node_input(inference->node, 1))
    qs_infer_expect_shape(inference, 1);
  *output = read_shape(inference, 1);
  if (!qs_value_get_elements(qs_node_input(inference->node, 1), &target))
    return;
  for (int i = 0; i < output->rank; i++) {
    if (target.items[i].kind != QS_ELEMENT_KNOWN)
      continue;
    if (target.items[i].number == 0 && zero_copies)
      output->dims[i] = i < input->rank ? input->dims[i] : QS_DIM_UNKNOWN;
    else if (target.items[i].number == -1)
      open_axis = i;
  }
  if (open_axis >= 0) {
    output->dims[open_axis] = 1;
    output->dims[open_axis] = solve_dim(*input, *output);
  }
  if (qs_shape_is_static(input) && qs_shape_is_static(output) &&
      qs_shape_count(input) != qs_shape_count(output))
    qs_infer_fail_shapes(inference, input, output);
}

void
qs_infer_flatten(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  gint64 axis = qs_node_get_int(inference->node, "axis", 1);

  if (input->rank < 0) {
    *output = QS_SHAPE(QS_DIM_UNKNOWN, QS_DIM_UNKNOWN);
    return;
  }
  if (axis != input->rank)
    axis = qs_infer_axis(inference, input, 1);
  *output = QS_SHAPE(1, 1);
  for (int i = 0; i < input->rank; i++)
    output->dims[i >= axis] = qs_dim_multiply(output->dims[i >= axis], input->dims[i]);
}

/* The node's axes as bits, for a tensor of @rank. Returns FALSE when unknown or after failing. */
static gboolean
axes_to_mask(QsInference *inference, const gint64 *axes, int count, int rank, guint *mask)
{
  *mask = 0;
  for (int i = 0; i < count; i++) {
    int axis = rank > QS_MAX_RANK ? -1 : qs_shape_axis(&(QsShape){.rank = rank}, axes[i]);
    if (axis < 0 || *mask & 1u << axis) {
      qs_infer_fail(inference, _("The axes of this %s do not fit its input."), inference->node->op);
      return FALSE;
    }
    *mask |= 1u << axis;
  }
  return count >= 0;
}

void
qs_infer_squeeze(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsShape output = QS_SHAPE_SCALAR;
  gint64 axes[QS_MAX_RANK];
  int count = qs_node_get_list(inference->node, "axes", 1, axes, QS_MAX_RANK);
  guint mask;

  if (input->rank < 0 || !axes_to_mask(inference, axes, count, input->rank, &mask) ||
      (count == 0 && !qs_shape_is_static(input)))
    return;
  for (int i = 0; i < input->rank; i++) {
    if (count == 0 ? input->dims[i] != 1 : !(mask & 1u << i))
      qs_infer_append(inference, &output, input->dims[i]);
    else if (input->dims[i] >= 0 && input->dims[i] != 1)
      qs_infer_fail(inference, _("Squeeze cannot remove axis %d, whose size is not 1."), i);
  }
  qs_infer_output(inference, 0)->shape = output;
}

void
qs_infer_unsqueeze(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  gint64 axes[QS_MAX_RANK];
  int count = qs_node_get_list(inference->node, "axes", 1, axes, QS_MAX_RANK);
  guint mask;

  if (input->rank < 0 || !axes_to_mask(inference, axes, count, input->rank + count, &mask))
    return;
  output->rank = input->rank + count;
  for (int i = 0, next = 0; i < output->rank; i++)
    output->dims[i] = mask & 1u << i ? 1 : input->dims[next++];
}

void
qs_infer_expand(QsInference *inference)
{
  qs_infer_expect_shape(inference, 1);
  qs_infer_output(inference, 0)->shape = read_shape(inference, 1);
  qs_infer_broadcast_input(inference, 0);
}
