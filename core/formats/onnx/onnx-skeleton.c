/* protobuf-c copies every byte that it unpacks, and recurses without a limit. So it gets only a
 * skeleton of the file: a copy whose nesting is checked, and in which large tensor data is
 * replaced by its place in the file. */
#include "core/formats/onnx/onnx-private.h"

#include <glib/gi18n-lib.h>

#define WINDOW_BYTES 16384
/* Smaller data, such as scales and shapes, is needed at once anyway. */
#define MIN_LAZY_BYTES 1024

typedef struct {
  QsOnnxSource *source;
  const ProtobufCMessageDescriptor *root;
  const QsJob *job;
  GError **error;
  GByteArray *skeleton;
  QsOnnxReader counter; /* of nodes, which are far larger once they are unpacked */
  guint64 window_start;
  gsize window_length;
  guint8 window[WINDOW_BYTES];
} Walk;

typedef struct {
  guint number;
  ProtobufCWireType wire;
  guint64 value;   /* of a varint field */
  guint64 start;   /* of the tag */
  guint64 payload; /* after the tag and any length */
  guint64 end;
} Field;

static gboolean
reject(Walk *walk, const char *cause)
{
  return qs_onnx_source_reject(walk->source, walk->root, cause, walk->error);
}

static gboolean
reject_at(Walk *walk, guint64 offset)
{
  g_autofree char *cause =
      g_strdup_printf(_("the encoding breaks at byte %llu"), (unsigned long long)offset);
  return reject(walk, cause);
}

static gboolean
reject_overrun(Walk *walk, guint64 offset, guint64 limit)
{
  if (limit < qs_source_file_size(walk->source->file))
    return reject_at(walk, offset);
  g_autofree char *cause =
      g_strdup_printf(_("it ends early, after %llu bytes"), (unsigned long long)limit);
  return reject(walk, cause);
}

/* @length is at most WINDOW_BYTES, and within the file. */
static const guint8 *
view(Walk *walk, guint64 offset, gsize length)
{
  if (offset < walk->window_start || offset + length > walk->window_start + walk->window_length) {
    const QsSourceFile *file = walk->source->file;
    walk->window_start = offset;
    walk->window_length = MIN(WINDOW_BYTES, qs_source_file_size(file) - offset);
    if (!qs_job_check(walk->job, walk->error) ||
        !qs_source_file_read(file, offset, walk->window, walk->window_length, walk->error))
      return NULL;
  }
  return walk->window + (offset - walk->window_start);
}

static gboolean
read_varint(Walk *walk, guint64 *offset, guint64 limit, guint64 *value)
{
  gsize available = MIN(QS_VARINT_MAX_BYTES, limit - *offset);
  const guint8 *bytes = view(walk, *offset, available);
  if (!bytes)
    return FALSE;

  *value = 0;
  for (gsize i = 0; i < available; i++) {
    *value |= (guint64)(bytes[i] & 0x7f) << (7 * i);
    if (bytes[i] < 0x80) {
      *offset += i + 1;
      return TRUE;
    }
  }
  return available < QS_VARINT_MAX_BYTES ? reject_overrun(walk, *offset, limit)
                                         : reject_at(walk, *offset);
}

static gboolean
read_field(Walk *walk, guint64 offset, guint64 limit, Field *field)
{
  guint64 tag = 0;
  guint64 length = 0;
  *field = (Field){.start = offset};
  if (!read_varint(walk, &offset, limit, &tag))
    return FALSE;
  if (tag >> 3 == 0 || tag >> 3 >= QS_FIELD_FIRST_NOTE)
    return reject_at(walk, field->start);
  field->number = tag >> 3;
  field->wire = tag & 7;

  switch (field->wire) {
  case PROTOBUF_C_WIRE_TYPE_VARINT:
    if (!read_varint(walk, &offset, limit, &field->value))
      return FALSE;
    break;
  case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
    if (!read_varint(walk, &offset, limit, &length))
      return FALSE;
    break;
  case PROTOBUF_C_WIRE_TYPE_32BIT:
    length = 4;
    break;
  case PROTOBUF_C_WIRE_TYPE_64BIT:
    length = 8;
    break;
  default:
    return reject_at(walk, field->start);
  }
  field->payload = offset;
  field->end = offset + length;
  return length <= limit - offset || reject_overrun(walk, field->start, limit);
}

static gboolean
copy_bytes(Walk *walk, guint64 start, guint64 end)
{
  if (walk->skeleton->len + (end - start) > QS_PROTOBUF_MAX_BYTES)
    return reject(walk, _("it is larger than the format’s limit of 2 GB"));

  while (start < end) {
    gsize length = MIN(WINDOW_BYTES, end - start);
    const guint8 *bytes = view(walk, start, length);
    if (!bytes)
      return FALSE;
    g_byte_array_append(walk->skeleton, bytes, length);
    start += length;
  }
  return TRUE;
}

/* protobuf-c ends a string at a zero byte, which would make one name of two. The model's own
 * strings and key-value pairs are only descriptions. */
static gboolean
check_name(Walk *walk, const ProtobufCMessageDescriptor *type, const Field *field)
{
  const ProtobufCFieldDescriptor *known =
      protobuf_c_message_descriptor_get_field(type, field->number);
  if (!known || known->type != PROTOBUF_C_TYPE_STRING ||
      field->wire != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || type == &onnx__model__descriptor ||
      type == &onnx__pair__descriptor)
    return TRUE;

  for (guint64 start = field->payload; start < field->end; start += WINDOW_BYTES) {
    gsize length = MIN(WINDOW_BYTES, field->end - start);
    const guint8 *bytes = view(walk, start, length);
    if (!bytes)
      return FALSE;
    if (memchr(bytes, 0, length))
      return QS_FAIL(walk->error, QS_ERROR_FILE,
                     _("“%s” has a name with a zero byte in it, after “%s”. Such names are not "
                       "supported."),
                     qs_source_file_path(walk->source->file), (const char *)bytes);
  }
  return TRUE;
}

typedef struct {
  Field data; /* number 0 unless the data is one run of bytes, laid out as raw_data */
  gboolean is_external;
} TensorLayout;

static gboolean
holds_raw_bytes(const Field *field, QsDtype dtype)
{
  return field->wire == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
         ((field->number == QS_FIELD_TENSOR_RAW_DATA && qs_dtype_bits(dtype) > 0) ||
          (field->number == QS_FIELD_TENSOR_FLOAT_DATA && dtype == QS_DTYPE_F32) ||
          (field->number == QS_FIELD_TENSOR_DOUBLE_DATA && dtype == QS_DTYPE_F64));
}

static gboolean
scan_tensor(Walk *walk, guint64 start, guint64 end, TensorLayout *layout)
{
  QsDtype dtype = QS_DTYPE_UNKNOWN;
  guint n_data_fields = 0;
  Field field;
  *layout = (TensorLayout){0};

  for (; start < end; start = field.end) {
    if (!read_field(walk, start, end, &field) ||
        !check_name(walk, &onnx__tensor__descriptor, &field))
      return FALSE;
    if (field.number == QS_FIELD_TENSOR_DATA_TYPE) {
      dtype = qs_dtype_from_code((gint32)field.value);
    } else if (field.number == QS_FIELD_TENSOR_DATA_LOCATION) {
      layout->is_external = field.value == QS_DATA_LOCATION_EXTERNAL;
    } else if (field.number == QS_FIELD_TENSOR_RAW_DATA ||
               field.number == QS_FIELD_TENSOR_FLOAT_DATA ||
               field.number == QS_FIELD_TENSOR_DOUBLE_DATA) {
      layout->data = field;
      n_data_fields++;
    }
  }
  if (n_data_fields != 1 || !holds_raw_bytes(&layout->data, dtype))
    layout->data = (Field){0};
  return TRUE;
}

/* A tensor that stays encoded is written back as it is, when its weights file may be elsewhere or
 * gone. So its data moves into the model. The tensor is the skeleton's end, from @start. */
static void
bring_in_weights(Walk *walk, guint start)
{
  QsOnnxSource *source = walk->source;
  GByteArray *skeleton = walk->skeleton;
  Onnx__Tensor *tensor = qs_arena_unpack(source->arena, &onnx__tensor__descriptor,
                                         skeleton->data + start, skeleton->len - start);
  guint64 room = QS_MAX_INLINED_BYTES - MIN(skeleton->len, QS_MAX_INLINED_BYTES);

  if (tensor && !source->lost_weights &&
      qs_onnx_inline_tensor(source, tensor, room, &source->lost_weights)) {
    g_byte_array_set_size(skeleton, start);
    qs_protobuf_append(skeleton, &tensor->base);
    g_free(tensor->raw_data.data);
  }
}

static gboolean
copy_tensor(Walk *walk, guint64 start, guint64 end, gboolean is_modelled)
{
  TensorLayout layout;
  if (!scan_tensor(walk, start, end, &layout))
    return FALSE;

  const Field *data = &layout.data;
  if (is_modelled && data->end - data->payload >= MIN_LAZY_BYTES) {
    qs_protobuf_append_head(walk->skeleton, QS_FIELD_TENSOR_FILE_OFFSET,
                            PROTOBUF_C_WIRE_TYPE_VARINT, data->payload);
    qs_protobuf_append_head(walk->skeleton, QS_FIELD_TENSOR_FILE_LENGTH,
                            PROTOBUF_C_WIRE_TYPE_VARINT, data->end - data->payload);
    return copy_bytes(walk, start, data->start) && copy_bytes(walk, data->end, end);
  }

  guint copy_start = walk->skeleton->len;
  if (!copy_bytes(walk, start, end))
    return FALSE;
  if (!is_modelled && layout.is_external)
    bring_in_weights(walk, copy_start);
  return TRUE;
}

/* Whether the field is on the way to a tensor that becomes a QsTensor. */
static gboolean
leads_to_modelled_tensor(const ProtobufCMessageDescriptor *type, guint number)
{
  if (type == &onnx__graph__descriptor)
    return number == QS_FIELD_GRAPH_NODE || number == QS_FIELD_GRAPH_INITIALIZER;
  return (type == &onnx__model__descriptor && number == QS_FIELD_MODEL_GRAPH) ||
         (type == &onnx__node__descriptor && number == QS_FIELD_NODE_ATTRIBUTE) ||
         (type == &onnx__attribute__descriptor &&
          (number == QS_FIELD_ATTRIBUTE_TENSOR || number == QS_FIELD_ATTRIBUTE_GRAPH));
}

static gboolean
copy_message(Walk *walk, const ProtobufCMessageDescriptor *type, guint64 start, guint64 end,
             guint depth, gboolean is_modelled)
{
  if (depth > QS_MAX_NESTING)
    return QS_FAIL(
        walk->error, QS_ERROR_FILE,
        _("“%s” has subgraphs nested too deeply; the limit is %d Protobuf messages inside "
          "each other, three for a subgraph."),
        qs_source_file_path(walk->source->file), QS_MAX_NESTING);
  if (type == &onnx__tensor__descriptor)
    return copy_tensor(walk, start, end, is_modelled);
  if (type == &onnx__node__descriptor && !qs_onnx_reader_count(&walk->counter, 1, 0, walk->error))
    return FALSE;

  Field field;
  for (; start < end; start = field.end) {
    if (!read_field(walk, start, end, &field))
      return FALSE;

    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(type, field.number);
    guint copy_start = walk->skeleton->len;
    if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) {
      if (!check_name(walk, type, &field) || !copy_bytes(walk, field.start, field.end))
        return FALSE;
    } else if (field.wire != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
      return reject_at(walk, field.start);
    } else if (copy_message(walk, known->descriptor, field.payload, field.end, depth + 1,
                            is_modelled && leads_to_modelled_tensor(type, field.number))) {
      qs_protobuf_insert_head(walk->skeleton, copy_start, field.number,
                              walk->skeleton->len - copy_start);
    } else {
      return FALSE;
    }
  }
  return TRUE;
}

gpointer
qs_onnx_unpack(QsOnnxSource *source, const ProtobufCMessageDescriptor *type, const QsJob *job,
               GError **error)
{
  g_autoptr(GByteArray) skeleton = g_byte_array_new();
  Walk walk = {
      .source = source,
      .root = type,
      .job = job,
      .error = error,
      .skeleton = skeleton,
      .counter = {source},
  };

  if (!copy_message(&walk, type, 0, qs_source_file_size(source->file), 1, TRUE))
    return NULL;
  gpointer message = qs_arena_unpack(source->arena, type, skeleton->data, skeleton->len);
  if (!message)
    reject(&walk, _("a field is not of the type that the format gives it"));
  return message;
}
