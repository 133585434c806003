#include "core/formats/onnx/protobuf.h"

#define BLOCK_BYTES 32768
#define ALIGNMENT 16

struct QsArena {
  GPtrArray *blocks;
  guint8 *next;
  gsize left;
};

QsArena *
qs_arena_new(void)
{
  QsArena *arena = g_new0(QsArena, 1);
  arena->blocks = g_ptr_array_new_with_free_func(g_free);
  return arena;
}

void
qs_arena_free(QsArena *arena)
{
  g_ptr_array_unref(arena->blocks);
  g_free(arena);
}

static void *
allocate(void *data, size_t size)
{
  QsArena *arena = data;
  size = (size / ALIGNMENT + 1) * ALIGNMENT;

  if (size > arena->left) {
    gsize block_bytes = MAX(size, BLOCK_BYTES);
    guint8 *block = g_try_malloc(block_bytes);
    if (!block)
      return NULL;
    g_ptr_array_add(arena->blocks, block);
    arena->next = block;
    arena->left = block_bytes;
  }
  arena->next += size;
  arena->left -= size;
  return arena->next - size;
}

static void
keep(void *data, void *pointer)
{
}

gpointer
qs_arena_unpack(QsArena *arena, const ProtobufCMessageDescriptor *type, const guint8 *data,
                gsize length)
{
  ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
  return protobuf_c_message_unpack(type, &allocator, length, data);
}

gpointer
qs_arena_unpack_extra(QsArena *arena, const ProtobufCMessageDescriptor *type, GBytes *extra)
{
  gsize length = 0;
  const guint8 *data = extra ? g_bytes_get_data(extra, &length) : NULL;
  gpointer message = qs_arena_unpack(arena, type, data, length);
  if (!message)
    g_error("Cannot unpack a %s that was packed here", type->name);
  return message;
}

void
qs_protobuf_append(GByteArray *bytes, const ProtobufCMessage *message)
{
  guint start = bytes->len;
  gsize length = protobuf_c_message_get_packed_size(message);
  if (length == 0)
    return;
  g_byte_array_set_size(bytes, start + length);
  protobuf_c_message_pack(message, bytes->data + start);
}

GBytes *
qs_protobuf_pack(const ProtobufCMessage *message)
{
  gsize length = protobuf_c_message_get_packed_size(message);
  if (length == 0)
    return NULL;
  guint8 *data = g_malloc(length);
  return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

static void
append_varint(GByteArray *bytes, guint64 value)
{
  guint8 encoded[QS_VARINT_MAX_BYTES];
  guint length = 0;
  for (; value >= 0x80; value >>= 7)
    encoded[length++] = value | 0x80;
  encoded[length++] = value;
  g_byte_array_append(bytes, encoded, length);
}

void
qs_protobuf_append_head(GByteArray *bytes, guint field, ProtobufCWireType wire, guint64 value)
{
  append_varint(bytes, (guint64)field << 3 | wire);
  append_varint(bytes, value);
}

guint
qs_protobuf_insert_head(GByteArray *bytes, guint start, guint field, guint64 length)
{
  guint end = bytes->len;
  guint8 head[2 * QS_VARINT_MAX_BYTES];

  qs_protobuf_append_head(bytes, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, length);
  guint head_length = bytes->len - end;
  memcpy(head, bytes->data + end, head_length);
  memmove(bytes->data + start + head_length, bytes->data + start, end - start);
  memcpy(bytes->data + start, head, head_length);
  return head_length;
}
