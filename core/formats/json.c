#include "core/formats/json.h"

#include <math.h>

static void
name_member(JsonBuilder *json, const char *key)
{
  if (key) {
    g_autofree char *valid = g_utf8_make_valid(key, -1);
    json_builder_set_member_name(json, valid);
  }
}

void
qs_json_begin_object(JsonBuilder *json, const char *key)
{
  name_member(json, key);
  json_builder_begin_object(json);
}

void
qs_json_begin_array(JsonBuilder *json, const char *key)
{
  name_member(json, key);
  json_builder_begin_array(json);
}

void
qs_json_string(JsonBuilder *json, const char *key, const char *text)
{
  g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
  name_member(json, key);
  if (valid)
    json_builder_add_string_value(json, valid);
  else
    json_builder_add_null_value(json);
}

void
qs_json_integer(JsonBuilder *json, const char *key, gint64 number)
{
  name_member(json, key);
  json_builder_add_int_value(json, number);
}

void
qs_json_count(JsonBuilder *json, const char *key, guint64 count)
{
  qs_json_integer(json, key, (gint64)MIN(count, G_MAXINT64));
}

void
qs_json_number(JsonBuilder *json, const char *key, double number)
{
  name_member(json, key);
  if (isfinite(number))
    json_builder_add_double_value(json, number);
  else
    json_builder_add_null_value(json);
}

void
qs_json_boolean(JsonBuilder *json, const char *key, gboolean value)
{
  name_member(json, key);
  json_builder_add_boolean_value(json, value);
}

char *
qs_json_finish(JsonBuilder *json, gboolean is_pretty)
{
  g_autoptr(JsonNode) root = json_builder_get_root(json_builder_end_object(json));
  g_autofree char *plain = json_to_string(root, is_pretty);
  GString *text = g_string_new(plain);

  /* json-glib 1.6 leaves this one control character unescaped. */
  g_string_replace(text, "\x1f", "\\u001f", 0);
  return g_string_free(text, FALSE);
}
