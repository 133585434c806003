#include "core/graph/shape.h"

#include <glib/gi18n-lib.h>

/* Leaves room to multiply a count by an element's bits. */
#define MAX_COUNT (G_GINT64_CONSTANT(1) << 54)

gint64
qs_dim_from_symbol(const char *symbol)
{
  return QS_DIM_UNKNOWN - (gint64)g_quark_from_string(symbol);
}

const char *
qs_dim_symbol(gint64 dim)
{
  return dim < QS_DIM_UNKNOWN ? g_quark_to_string((GQuark)(QS_DIM_UNKNOWN - dim)) : NULL;
}

gint64
qs_shape_count_range(const QsShape *shape, int first, int end)
{
  gint64 count = 1;
  gboolean empty = FALSE;

  for (int i = first; i < end; i++) {
    if (shape->dims[i] == 0)
      empty = TRUE;
    else if (shape->dims[i] < 0 || __builtin_mul_overflow(count, shape->dims[i], &count) ||
             count > MAX_COUNT)
      return -1;
  }
  return empty ? 0 : count;
}

gint64
qs_shape_count(const QsShape *shape)
{
  return shape->rank < 0 ? -1 : qs_shape_count_range(shape, 0, shape->rank);
}

gboolean
qs_shape_is_static(const QsShape *shape)
{
  return qs_shape_count(shape) >= 0;
}

gboolean
qs_shape_equal(const QsShape *a, const QsShape *b)
{
  if (a->rank != b->rank)
    return FALSE;
  for (int i = 0; i < a->rank; i++)
    if (a->dims[i] != b->dims[i])
      return FALSE;
  return TRUE;
}

gboolean
qs_shape_compatible(const QsShape *a, const QsShape *b)
{
  if (a->rank < 0 || b->rank < 0)
    return TRUE;
  if (a->rank != b->rank)
    return FALSE;
  for (int i = 0; i < a->rank; i++)
    if (a->dims[i] >= 0 && b->dims[i] >= 0 && a->dims[i] != b->dims[i])
      return FALSE;
  return TRUE;
}

gboolean
qs_shape_broadcast(const QsShape *a, const QsShape *b, QsShape *result)
{
  if (a->rank < 0 || b->rank < 0) {
    *result = QS_SHAPE_UNKNOWN;
    return TRUE;
  }

  QsShape merged = {.rank = MAX(a->rank, b->rank)};
  for (int back = 1; back <= merged.rank; back++) {
    gint64 x = back <= a->rank ? a->dims[a->rank - back] : 1;
    gint64 y = back <= b->rank ? b->dims[b->rank - back] : 1;
    gint64 *dim = &merged.dims[merged.rank - back];

    if (x == y || y == 1)
      *dim = x;
    else if (x == 1)
      *dim = y;
    else if (x >= 0 && y >= 0)
      return FALSE;
    else
      *dim = MAX(MAX(x, y), QS_DIM_UNKNOWN);
  }
  *result = merged;
  return TRUE;
}

int
qs_shape_axis(const QsShape *shape, gint64 axis)
{
  if (axis < -shape->rank || axis >= shape->rank)
    return -1;
  return (int)(axis < 0 ? axis + shape->rank : axis);
}

QsShape
qs_shape_without_axis(const QsShape *shape, gint64 axis)
{
  int place = qs_shape_axis(shape, axis);
  QsShape result = {.rank = shape->rank - 1};

  for (int i = 0; place >= 0 && i < result.rank; i++)
    result.dims[i] = shape->dims[i + (i >= place)];
  return place < 0 ? QS_SHAPE_UNKNOWN : result;
}

QsShape
qs_shape_with_axis(const QsShape *shape, gint64 axis, gint64 dim)
{
  QsShape result = {.rank = shape->rank + 1};
  int place = shape->rank < QS_MAX_RANK ? qs_shape_axis(&result, axis) : -1;

  for (int i = 0; place >= 0 && i < result.rank; i++)
    result.dims[i] = i == place ? dim : shape->dims[i - (i > place)];
  return place < 0 ? QS_SHAPE_UNKNOWN : result;
}

char *
qs_shape_to_string(const QsShape *shape)
{
  if (shape->rank <= 0)
    return g_strdup(shape->rank == 0 ? _("scalar") : "?");

  GString *text = g_string_new(NULL);
  for (int i = 0; i < shape->rank; i++) {
    const char *symbol = qs_dim_symbol(shape->dims[i]);
    if (i > 0)
      g_string_append(text, "×");
    if (shape->dims[i] >= 0)
      g_string_append_printf(text, "%" G_GINT64_FORMAT, shape->dims[i]);
    else
      g_string_append(text, symbol ? symbol : "?");
  }
  return g_string_free(text, FALSE);
}

char *
qs_type_to_string(const QsType *type)
{
  if (type->shape.rank < 0)
    return g_strdup(qs_dtype_short_name(type->dtype));
  g_autofree char *shape = qs_shape_to_string(&type->shape);
  return g_strconcat(qs_dtype_short_name(type->dtype), " ", shape, NULL);
}

gboolean
qs_shape_parse(const char *text, QsShape *shape)
{
  g_auto(GStrv) parts = g_regex_split_simple("[xX,×]", text, 0, 0);
  guint rank = g_strv_length(parts);

  if (rank == 0 || rank > QS_MAX_RANK)
    return FALSE;
  shape->rank = (int)rank;
  for (guint i = 0; i < rank; i++)
    if (!g_ascii_string_to_signed(g_strstrip(parts[i]), 10, 0, G_MAXINT32, &shape->dims[i], NULL))
      return FALSE;
  return qs_shape_is_static(shape);
}
