/* Mutates one field of a message, and mends the lengths around it. Most of libFuzzer's own
 * mutations break the encoding, and so never get past the reader. */
#include "core/formats/onnx/protobuf.h"

#include <stdint.h>

#define MAX_DEPTH 24
#define ROOM_TO_GROW 16

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

typedef struct {
  guint64 tag;
  guint start, payload, end;
} Field;

static gboolean
read_varint(const GByteArray *bytes, guint *at, guint64 *value)
{
  *value = 0;
  for (guint shift = 0; shift < 64 && *at < bytes->len; shift += 7) {
    guint8 byte = bytes->data[(*at)++];
    *value |= (guint64)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return TRUE;
  }
  return FALSE;
}

/* Returns: FALSE unless @bytes is a message with a field */
static gboolean
pick_field(const GByteArray *bytes, GRand *random, Field *picked)
{
  int count = 0;

  for (guint at = 0; at < bytes->len;) {
    Field field = {.start = at};
    guint64 number = 0;
    if (!read_varint(bytes, &at, &field.tag) || field.tag >> 3 == 0)
      return FALSE;

    ProtobufCWireType wire = field.tag & 7;
    if (wire == PROTOBUF_C_WIRE_TYPE_32BIT)
      number = 4;
    else if ((wire != PROTOBUF_C_WIRE_TYPE_VARINT &&
              wire != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) ||
             !read_varint(bytes, &at, &number))
      return FALSE;
    guint64 length = wire == PROTOBUF_C_WIRE_TYPE_VARINT ? 0 : number;
    if (length > bytes->len - at)
      return FALSE;
    field.payload = at;
    field.end = at += length;

    /* Larger fields are likelier, or most picks would be the model's version. */
    int weight = 1 + (int)MIN(length / 8, 16);
    count += weight;
    if (g_rand_int_range(random, 0, count) < weight)
      *picked = field;
  }
  return count > 0;
}

static gint64
pick_number(GRand *random)
{
  static const gint64 extremes[] = {
      -1, -2, -100, 127, 256, 65536, G_MAXINT32, G_MININT32, 1LL << 32, G_MAXINT64, G_MININT64,
  };
  return g_rand_boolean(random) ? g_rand_int_range(random, 0, g_rand_boolean(random) ? 5 : 25)
                                : extremes[g_rand_int_range(random, 0, G_N_ELEMENTS(extremes))];
}

static void
mutate_bytes(GByteArray *bytes, GRand *random)
{
  guint size = bytes->len;

  if (size > 0 && size % sizeof(gint64) == 0 && g_rand_boolean(random)) {
    gsize index = g_rand_int_range(random, 0, (int)(size / sizeof(gint64)));
    memcpy(bytes->data + index * sizeof(gint64), &(gint64){pick_number(random)}, sizeof(gint64));
    return;
  }
  g_byte_array_set_size(bytes, size + ROOM_TO_GROW);
  g_byte_array_set_size(bytes, LLVMFuzzerMutate(bytes->data, size, bytes->len));
}

/* Returns: (transfer full) */
static GByteArray *
mutate(const guint8 *data, gsize size, guint depth, GRand *random)
{
  g_autoptr(GByteArray) old = g_byte_array_append(g_byte_array_sized_new(size + 1), data, size);
  Field field = {0};

  if (depth == MAX_DEPTH || !pick_field(old, random, &field)) {
    mutate_bytes(old, random);
    return g_steal_pointer(&old);
  }

  GByteArray *out = g_byte_array_append(g_byte_array_new(), data, field.start);
  ProtobufCWireType wire = field.tag & 7;
  int choice = g_rand_int_range(random, 0, 16);
  if (choice < 2) {
    for (int copies = 2 * choice; copies > 0; copies--)
      g_byte_array_append(out, data + field.start, field.end - field.start);
  } else if (wire == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
    g_autoptr(GByteArray) inner =
        mutate(data + field.payload, field.end - field.payload, depth + 1, random);
    qs_protobuf_append_head(out, field.tag >> 3, wire, inner->len);
    g_byte_array_append(out, inner->data, inner->len);
  } else if (wire == PROTOBUF_C_WIRE_TYPE_VARINT) {
    qs_protobuf_append_head(out, field.tag >> 3, wire, pick_number(random));
  } else {
    g_byte_array_append(out, data + field.start, field.payload - field.start);
    g_byte_array_append(out, (const guint8 *)&(float){(float)pick_number(random)}, sizeof(float));
  }
  return g_byte_array_append(out, data + field.end, size - field.end);
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  g_autoptr(GByteArray) mutant =
      size > 0 && g_rand_int_range(random, 0, 5) > 0 ? mutate(data, size, 0, random) : NULL;

  if (!mutant || mutant->len == 0 || mutant->len > max_size)
    return LLVMFuzzerMutate(data, size, max_size);
  memcpy(data, mutant->data, mutant->len);
  return mutant->len;
}
