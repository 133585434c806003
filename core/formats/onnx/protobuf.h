/* What the ONNX reader and writer share on top of protobuf-c. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>

/* The largest message that protobuf libraries accept. */
#define QS_PROTOBUF_MAX_BYTES G_MAXINT32
#define QS_VARINT_MAX_BYTES 10

/* Owns unpacked messages, so that their members can be cleared and replaced freely. */
typedef struct QsArena QsArena;

/* Returns: (transfer full) */
QsArena *qs_arena_new(void);
void qs_arena_free(QsArena *arena);

/* Returns: (nullable) (transfer none): NULL when the encoding is damaged */
gpointer qs_arena_unpack(QsArena *arena, const ProtobufCMessageDescriptor *type, const guint8 *data,
                         gsize length);
/* For an `extra` member (nullable) that qs_protobuf_pack() made. Returns: (transfer none) */
gpointer qs_arena_unpack_extra(QsArena *arena, const ProtobufCMessageDescriptor *type,
                               GBytes *extra);

/* Returns: (nullable) (transfer full): NULL for a message without fields */
GBytes *qs_protobuf_pack(const ProtobufCMessage *message);
void qs_protobuf_append(GByteArray *bytes, const ProtobufCMessage *message);

/* Appends a field's tag, then @value: the number in a varint field, or the length of what the
 * caller appends next. */
void qs_protobuf_append_head(GByteArray *bytes, guint field, ProtobufCWireType wire, guint64 value);
/* Makes the @length bytes from @start on the content of a field. Returns: the bytes inserted */
guint qs_protobuf_insert_head(GByteArray *bytes, guint start, guint field, guint64 length);

/* An absent string is an empty one. */
static inline const char *
qs_protobuf_text(const char *text)
{
  return text ? text : "";
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsArena, qs_arena_free)
