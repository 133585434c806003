/* Members for a JsonBuilder. Each @key is NULL for an element of an array. */
#pragma once

#include <json-glib/json-glib.h>

void qs_json_begin_object(JsonBuilder *json, const char *key);
void qs_json_begin_array(JsonBuilder *json, const char *key);

/* NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void qs_json_string(JsonBuilder *json, const char *key, const char *text);
void qs_json_integer(JsonBuilder *json, const char *key, gint64 number);
void qs_json_count(JsonBuilder *json, const char *key, guint64 count);
/* null unless it is finite. */
void qs_json_number(JsonBuilder *json, const char *key, double number);
void qs_json_boolean(JsonBuilder *json, const char *key, gboolean value);

/* Ends the outermost object. Returns: (transfer full) */
char *qs_json_finish(JsonBuilder *json, gboolean is_pretty);
