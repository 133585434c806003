/* Encodes ONNX by hand, from the format's field numbers, apart from the code under test.
 * Each function takes over the pieces that it is given, and returns (transfer full). */
#pragma once

#include "core/graph/dtype.h"

GString *wire_number(guint field, gint64 value);
GString *wire_bytes(guint field, const void *data, gsize length);
GString *wire_text(guint field, const char *text);
GString *wire_literal(const char *data, gsize length);
/* Field 0 joins the pieces without wrapping them. */
GString *wire_message(guint field, ...) G_GNUC_NULL_TERMINATED;

#define MESSAGE(field, ...) wire_message(field, __VA_ARGS__, NULL)
#define JOIN(...) MESSAGE(0, __VA_ARGS__)
#define LITERAL(text) wire_literal(text, sizeof(text) - 1)

/* Fields of a graph. */
#define NODE(op, input, output, ...)                                                               \
  wire_message(1, wire_text(1, input), wire_text(2, output), wire_text(4, op), __VA_ARGS__)
#define INITIALIZER(name, dtype, count, ...)                                                       \
  MESSAGE(5, wire_number(1, count), wire_number(2, dtype), wire_text(8, name), __VA_ARGS__)
#define FLOAT_INFO(field, name, count)                                                             \
  MESSAGE(                                                                                         \
      field, wire_text(1, name),                                                                   \
      MESSAGE(2, MESSAGE(1, wire_number(1, 1), MESSAGE(2, MESSAGE(1, wire_number(1, count))))))
#define INPUT(name, count) FLOAT_INFO(11, name, count)
#define OUTPUT(name, count) FLOAT_INFO(12, name, count)

/* Fields of a tensor. */
#define EXTERNAL(location, offset)                                                                 \
  JOIN(MESSAGE(13, wire_text(1, "location"), wire_text(2, location)),                              \
       MESSAGE(13, wire_text(1, "offset"), wire_text(2, offset)), wire_number(14, 1))

#define MODEL(ir_version, ...)                                                                     \
  JOIN(wire_number(1, ir_version), MESSAGE(7, __VA_ARGS__), MESSAGE(8, wire_number(2, 13)))

/* Returns: (transfer none): the path in the scratch folder */
const char *wire_save(const char *name, GString *content);
