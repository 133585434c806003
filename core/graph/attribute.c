#include "core/graph/attribute.h"

#include "core/graph/counted.h"
#include "core/graph/graph.h"

#include <glib/gi18n-lib.h>

#define MAX_SHOWN_ELEMENTS 16

static QsAttr *
attr_new(const char *name, QsAttrKind kind)
{
  QsAttr *attr = g_atomic_rc_box_new0(QsAttr);

  attr->name = g_strdup(name);
  attr->kind = kind;
  return attr;
}

QsAttr *
qs_attr_new_int(const char *name, gint64 value)
{
  QsAttr *attr = attr_new(name, QS_ATTR_INT);

  attr->integer = value;
  return attr;
}

QsAttr *
qs_attr_new_float(const char *name, float value)
{
  QsAttr *attr = attr_new(name, QS_ATTR_FLOAT);

  attr->real = value;
  return attr;
}

QsAttr *
qs_attr_new_string(const char *name, const char *value, gssize length)
{
  QsAttr *attr = attr_new(name, QS_ATTR_STRING);

  attr->count = length < 0 ? strlen(value) : (gsize)length;
  attr->string = g_malloc0(attr->count + 1);
  if (attr->count > 0)
    memcpy(attr->string, value, attr->count);
  return attr;
}

QsAttr *
qs_attr_new_ints(const char *name, const gint64 *values, gsize count)
{
  QsAttr *attr = attr_new(name, QS_ATTR_INTS);

  attr->ints = g_memdup2(values, count * sizeof *values);
  attr->count = count;
  return attr;
}

QsAttr *
qs_attr_new_floats(const char *name, const float *values, gsize count)
{
  QsAttr *attr = attr_new(name, QS_ATTR_FLOATS);

  attr->floats = g_memdup2(values, count * sizeof *values);
  attr->count = count;
  return attr;
}

QsAttr *
qs_attr_new_tensor(const char *name, QsTensor *tensor)
{
  QsAttr *attr = attr_new(name, QS_ATTR_TENSOR);

  attr->tensor = qs_tensor_ref(tensor);
  return attr;
}

QsAttr *
qs_attr_new_strings(const char *name, const char *const *values)
{
  QsAttr *attr = attr_new(name, QS_ATTR_STRINGS);

  attr->strings = g_strdupv((char **)values);
  attr->count = g_strv_length(attr->strings);
  return attr;
}

QsAttr *
qs_attr_new_graph(const char *name, QsGraph *graph)
{
  QsAttr *attr = attr_new(name, QS_ATTR_GRAPH);

  attr->graph = graph;
  return attr;
}

QsAttr *
qs_attr_new_reference(const char *name, const char *referent)
{
  QsAttr *attr = attr_new(name, QS_ATTR_REFERENCE);

  attr->string = g_strdup(referent);
  return attr;
}

QsAttr *
qs_attr_new_like(const char *name, const QsAttr *attr)
{
  QsAttr *like = attr_new(name, attr->kind);

  like->integer = attr->integer;
  like->real = attr->real;
  like->count = attr->count;
  like->string = attr->kind == QS_ATTR_STRING ? g_memdup2(attr->string, attr->count + 1)
                                              : g_strdup(attr->string);
  like->ints = g_memdup2(attr->ints, attr->count * sizeof *attr->ints);
  like->floats = g_memdup2(attr->floats, attr->count * sizeof *attr->floats);
  like->strings = g_strdupv(attr->strings);
  like->tensor = attr->tensor ? qs_tensor_ref(attr->tensor) : NULL;
  like->graph = attr->graph ? qs_graph_copy(attr->graph) : NULL;
  like->extra = attr->extra ? g_bytes_ref(attr->extra) : NULL;
  return like;
}

QsAttr *
qs_attr_new_opaque(const char *name, const char *description, GBytes *encoded)
{
  QsAttr *attr = attr_new(name, QS_ATTR_OPAQUE);

  attr->string = g_strdup(description);
  attr->extra = encoded ? g_bytes_ref(encoded) : NULL;
  return attr;
}

static void
clear_attr(QsAttr *attr)
{
  g_free(attr->name);
  g_free(attr->string);
  g_free(attr->ints);
  g_free(attr->floats);
  g_strfreev(attr->strings);
  qs_tensor_unref(attr->tensor);
  g_clear_pointer(&attr->graph, qs_graph_free);
  g_bytes_unref(attr->extra);
}

QS_DEFINE_COUNTED(QsAttr, qs_attr, clear_attr)

static gboolean
same_bytes(const void *a, const void *b, gsize size)
{
  return size == 0 || memcmp(a, b, size) == 0;
}

gboolean
qs_attr_equal(const QsAttr *a, const QsAttr *b)
{
  if (a->kind != b->kind || a->count != b->count || !g_str_equal(a->name, b->name))
    return FALSE;

  switch (a->kind) {
  case QS_ATTR_INT:
    return a->integer == b->integer;
  case QS_ATTR_FLOAT:
    return a->real == b->real;
  case QS_ATTR_STRING:
    return same_bytes(a->string, b->string, a->count);
  case QS_ATTR_INTS:
    return same_bytes(a->ints, b->ints, a->count * sizeof *a->ints);
  case QS_ATTR_FLOATS:
    return same_bytes(a->floats, b->floats, a->count * sizeof *a->floats);
  case QS_ATTR_TENSOR:
    return qs_tensor_equal(a->tensor, b->tensor);
  case QS_ATTR_STRINGS:
    return g_strv_equal((const char *const *)a->strings, (const char *const *)b->strings);
  case QS_ATTR_GRAPH:
    return a == b;
  case QS_ATTR_REFERENCE:
    return g_str_equal(a->string, b->string);
  default:
    return a->extra && b->extra && g_bytes_equal(a->extra, b->extra);
  }
}

QsTensor *
qs_attr_dup_tensor(const QsAttr *attr)
{
  switch (attr->kind) {
  case QS_ATTR_TENSOR:
    return qs_tensor_ref(attr->tensor);
  case QS_ATTR_INT:
    return qs_tensor_new_from_data(QS_DTYPE_S64, &QS_SHAPE_SCALAR, &attr->integer);
  case QS_ATTR_FLOAT:
    return qs_tensor_new_scalar(QS_DTYPE_F32, attr->real);
  case QS_ATTR_INTS:
    return qs_tensor_new_ints(attr->ints, attr->count);
  case QS_ATTR_FLOATS:
    return qs_tensor_new_from_data(QS_DTYPE_F32, &QS_SHAPE((gint64)attr->count), attr->floats);
  default:
    return NULL;
  }
}

static char *
strings_to_string(const QsAttr *attr)
{
  GString *text = g_string_new("[");

  for (gsize i = 0; i < MIN(attr->count, MAX_SHOWN_ELEMENTS); i++)
    g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", attr->strings[i]);
  g_string_append(text, attr->count > MAX_SHOWN_ELEMENTS ? ", …]" : "]");
  return g_string_free(text, FALSE);
}

char *
qs_attr_to_string(const QsAttr *attr)
{
  g_autoptr(QsTensor) tensor = qs_attr_dup_tensor(attr);

  if (attr->kind == QS_ATTR_TENSOR && tensor->count > MAX_SHOWN_ELEMENTS)
    return qs_type_to_string(&(QsType){tensor->dtype, tensor->shape});
  if (tensor)
    return qs_tensor_to_string(tensor, MAX_SHOWN_ELEMENTS);
  switch (attr->kind) {
  case QS_ATTR_STRINGS:
    return strings_to_string(attr);
  case QS_ATTR_GRAPH:
    return g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "a subgraph of %u node",
                                       "a subgraph of %u nodes", attr->graph->order->len),
                           attr->graph->order->len);
  case QS_ATTR_REFERENCE:
    return g_strconcat("@", attr->string, NULL);
  default:
    return g_strdup(attr->string);
  }
}
