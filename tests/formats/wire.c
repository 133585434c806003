#include "tests/formats/wire.h"

#include "tests/formats/scratch.h"

static GString *
put_varint(GString *out, guint64 value)
{
  do {
    g_string_append_c(out, (char)(value % 128 + (value >= 128 ? 128 : 0)));
    value /= 128;
  } while (value > 0);
  return out;
}

GString *
wire_number(guint field, gint64 value)
{
  return put_varint(put_varint(g_string_new(NULL), field * 8ULL), value);
}

GString *
wire_bytes(guint field, const void *data, gsize length)
{
  GString *out = put_varint(put_varint(g_string_new(NULL), field * 8ULL + 2), length);
  return g_string_append_len(out, data, (gssize)length);
}

GString *
wire_text(guint field, const char *text)
{
  return wire_bytes(field, text, strlen(text));
}

GString *
wire_literal(const char *data, gsize length)
{
  return g_string_new_len(data, (gssize)length);
}

GString *
wire_message(guint field, ...)
{
  g_autoptr(GString) content = g_string_new(NULL);
  va_list pieces;

  va_start(pieces, field);
  for (GString *piece; (piece = va_arg(pieces, GString *)); g_string_free(piece, TRUE))
    g_string_append_len(content, piece->str, (gssize)piece->len);
  va_end(pieces);
  return field == 0 ? g_steal_pointer(&content) : wire_bytes(field, content->str, content->len);
}

const char *
wire_save(const char *name, GString *content)
{
  const char *path = scratch_write(name, content->str, (gssize)content->len);
  g_string_free(content, TRUE);
  return path;
}
