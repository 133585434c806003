/* Reads attributes. */
#include "core/formats/onnx/onnx-private.h"

#include <glib/gi18n-lib.h>

/* They stay in @proto too, since a C string ends at a NUL byte. */
static QsAttr *
new_strings(const Onnx__Attribute *proto, const char *name)
{
  g_auto(GStrv) strings = g_new0(char *, proto->n_strings + 1);

  for (gsize i = 0; i < proto->n_strings; i++)
    strings[i] =
        g_strndup(qs_protobuf_text((const char *)proto->strings[i].data), proto->strings[i].len);
  return qs_attr_new_strings(name, (const char *const *)strings);
}

static const char *
describe(const Onnx__Attribute *proto)
{
  if (proto->n_graphs > 0)
    return _("a list of subgraphs");
  if (proto->n_tensors > 0 || proto->n_sparse_tensors > 0)
    return _("a list of tensors");
  return _("a value of another kind");
}

static gboolean
has_sparse_tensor(const Onnx__Attribute *proto)
{
  return proto->sparse_tensor && proto->sparse_tensor->values;
}

/* The oldest files do not state it. */
static gint32
find_kind(const Onnx__Attribute *proto)
{
  if (proto->t || has_sparse_tensor(proto))
    return ONNX__ATTRIBUTE__KIND__TENSOR;
  if (proto->type != ONNX__ATTRIBUTE__KIND__UNDEFINED)
    return proto->type == ONNX__ATTRIBUTE__KIND__TENSOR ? ONNX__ATTRIBUTE__KIND__UNDEFINED
                                                        : proto->type;
  if (proto->has_f || proto->has_i)
    return proto->has_f ? ONNX__ATTRIBUTE__KIND__FLOAT : ONNX__ATTRIBUTE__KIND__INT;
  if (proto->n_floats > 0 || proto->n_ints > 0)
    return proto->n_floats > 0 ? ONNX__ATTRIBUTE__KIND__FLOATS : ONNX__ATTRIBUTE__KIND__INTS;
  if (proto->n_strings > 0)
    return ONNX__ATTRIBUTE__KIND__STRINGS;
  return proto->has_s ? ONNX__ATTRIBUTE__KIND__STRING : ONNX__ATTRIBUTE__KIND__UNDEFINED;
}

/* Clears in @proto what the result holds. Returns NULL for the kinds that stay encoded. */
static QsAttr *
take_value(Onnx__Attribute *proto, const char *name, QsTensor *tensor)
{
  const Onnx__Attribute was = *proto;

  switch (find_kind(proto)) {
  case ONNX__ATTRIBUTE__KIND__FLOAT:
    proto->has_f = FALSE;
    return qs_attr_new_float(name, was.f);
  case ONNX__ATTRIBUTE__KIND__INT:
    proto->has_i = FALSE;
    return qs_attr_new_int(name, was.i);
  case ONNX__ATTRIBUTE__KIND__STRING:
    proto->has_s = FALSE;
    return qs_attr_new_string(name, qs_protobuf_text((const char *)was.s.data), (gssize)was.s.len);
  case ONNX__ATTRIBUTE__KIND__FLOATS:
    proto->n_floats = 0;
    return qs_attr_new_floats(name, was.floats, was.n_floats);
  case ONNX__ATTRIBUTE__KIND__INTS:
    proto->n_ints = 0;
    return qs_attr_new_ints(name, was.ints, was.n_ints);
  case ONNX__ATTRIBUTE__KIND__STRINGS:
    return new_strings(proto, name);
  case ONNX__ATTRIBUTE__KIND__TENSOR:
    if (proto->t && protobuf_c_message_get_packed_size(&proto->t->base) == 0)
      proto->t = NULL;
    return qs_attr_new_tensor(name, tensor);
  default:
    return NULL;
  }
}

static QsAttr *
keep_encoded(QsOnnxReader *reader, Onnx__Attribute *proto, const char *name, QsNode *node,
             GError **error)
{
  proto->has_type = TRUE;
  g_autoptr(GBytes) encoded = qs_protobuf_pack(&proto->base);

  /* No operator that we run has a list of subgraphs, but what they read must stay. */
  for (gsize i = 0; node && i < proto->n_graphs; i++) {
    g_autoptr(QsGraph) graph = qs_onnx_take_subgraph(reader, proto->graphs[i], node, error);
    if (!graph)
      return NULL;
  }
  return qs_attr_new_opaque(name, describe(proto), encoded);
}

QsAttr *
qs_onnx_take_attribute(QsOnnxReader *reader, Onnx__Attribute *proto, QsNode *node, GError **error)
{
  const char *name = qs_protobuf_text(g_steal_pointer(&proto->name));
  g_autoptr(QsTensor) tensor = NULL;
  QsAttr *attr;

  if (proto->t || has_sparse_tensor(proto)) {
    tensor = proto->t ? qs_onnx_take_tensor(reader->source, proto->t, error)
                      : qs_onnx_read_sparse(reader->source, proto->sparse_tensor, error);
    if (!tensor)
      return NULL;
  }

  if (proto->g && node && !tensor) {
    QsGraph *graph = qs_onnx_take_subgraph(reader, g_steal_pointer(&proto->g), node, error);
    if (!graph)
      return NULL;
    attr = qs_attr_new_graph(name, graph);
  } else if (proto->ref_attr_name && *proto->ref_attr_name && !tensor) {
    attr = qs_attr_new_reference(name, proto->ref_attr_name);
  } else if (!(attr = take_value(proto, name, tensor))) {
    return keep_encoded(reader, proto, name, node, error);
  }
  /* Other kinds tell their type themselves. */
  proto->has_type = proto->has_type && attr->kind == QS_ATTR_REFERENCE;
  attr->extra = qs_protobuf_pack(&proto->base);
  return attr;
}
