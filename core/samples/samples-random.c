/* Random input that a model can run on. */
#include "core/formats/source-file.h"
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Returns: the smallest table that @value indexes, or 0 unless that is all it is used for */
static gint64
find_table_size(const QsValue *value)
{
  gint64 smallest = 0;

  for (guint i = 0; i < value->uses->len; i++) {
    QsUse use = qs_value_use(value, i);
    if (qs_node_is(use.node, "Shape"))
      continue;
    const QsValue *table = qs_node_input(use.node, 0);
    if (!qs_node_is(use.node, "Gather") || use.slot != 1 || !table)
      return 0;
    int axis = qs_shape_axis(&table->type.shape, qs_node_get_int(use.node, "axis", 0));
    if (axis < 0 || table->type.shape.dims[axis] <= 0)
      return 0;
    gint64 size = table->type.shape.dims[axis];
    smallest = smallest == 0 ? size : MIN(smallest, size);
  }
  return smallest;
}

static void
choose_range(QsFeed *feed, const QsValue *value)
{
  g_autofree char *name = g_ascii_strdown(feed->name, -1);
  QsDtype dtype = feed->type.dtype;
  gint64 table_size = qs_dtype_is_integer(dtype) ? find_table_size(value) : 0;

  feed->low = 0;
  feed->high = 1;
  if (strstr(name, "mask")) {
    feed->low = 1;
  } else if (table_size > 0) {
    feed->high = MIN(table_size - 1, MIN(qs_dtype_max(dtype), G_MAXINT32 - 1));
  } else if (qs_dtype_is_8bit(dtype)) {
    /* Pixels, or quantized values. */
    feed->low = qs_dtype_min(dtype);
    feed->high = qs_dtype_max(dtype);
  }
}

gboolean
qs_feed_plan_random(QsFeed *feed, const QsValue *value, GError **error)
{
  QsShape *shape = &feed->type.shape;
  if (shape->rank < 0) {
    g_set_error(
        error, QS_ERROR, QS_ERROR_DATA,
        _("The model states no shape of at most %d dimensions for its input “%s”, so random "
          "samples cannot be made. Give samples, or fix the input’s shape."),
        QS_MAX_RANK, feed->name);
    return FALSE;
  }
  if (!qs_dtype_is_plain_number(feed->type.dtype)) {
    g_set_error(error, QS_ERROR, QS_ERROR_UNSUPPORTED,
                _("Random samples cannot be made for the input “%s”, which takes %s."), feed->name,
                qs_dtype_name(feed->type.dtype));
    return FALSE;
  }

  for (int i = 0; i < shape->rank; i++)
    if (shape->dims[i] < 0)
      shape->dims[i] = 1;
  if ((guint64)qs_shape_count(shape) >
      QS_MAX_TENSOR_BYTES / (qs_dtype_bits(feed->type.dtype) / 8)) {
    g_autofree char *text = qs_shape_to_string(shape);
    g_autofree char *too_large = qs_describe_excess(QS_MAX_TENSOR_BYTES);
    g_set_error(error, QS_ERROR, QS_ERROR_MODEL, _("The input “%s”, of shape %s, is %s."),
                feed->name, text, too_large);
    return FALSE;
  }
  choose_range(feed, value);
  return TRUE;
}

/* Box and Muller's method. */
static double
draw_normal(GRand *random)
{
  double radius = sqrt(-2 * log(1 - g_rand_double(random)));
  return radius * cos(2 * G_PI * g_rand_double(random));
}

QsTensor *
qs_feed_make_random(const QsFeed *feed, GRand *random, GError **error)
{
  QsTensor *tensor = qs_tensor_new(feed->type.dtype, &feed->type.shape, error);
  gboolean is_normal = qs_dtype_is_float(feed->type.dtype) && feed->low != feed->high;

  for (gsize i = 0; tensor && i < tensor->count; i++)
    qs_tensor_set(tensor, i,
                  is_normal ? draw_normal(random)
                            : g_rand_int_range(random, feed->low, feed->high + 1));
  return tensor;
}
