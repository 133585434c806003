#include "app/cli/json.h"

#include "app/cli/progress.h"

#include <math.h>
#include <stdio.h>

#define SCHEMA 1

static void
name_member(JsonBuilder *json, const char *key)
{
  if (key) {
    g_autofree char *valid = g_utf8_make_valid(key, -1);
    json_builder_set_member_name(json, valid);
  }
}

JsonBuilder *
qs_json_new(void)
{
  JsonBuilder *json = json_builder_new();
  json_builder_begin_object(json);
  qs_json_integer(json, "schema", SCHEMA);
  return json;
}

void
qs_json_print(JsonBuilder *json)
{
  json_builder_end_object(json);
  g_autoptr(JsonNode) root = json_builder_get_root(json);
  g_autofree char *plain = json_to_string(root, TRUE);
  g_autoptr(GString) text = g_string_new(plain);

  /* json-glib 1.6 leaves this one control character unescaped. */
  g_string_replace(text, "\x1f", "\\u001f", 0);
  qs_progress_clear();
  puts(text->str);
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

void
qs_json_node(JsonBuilder *json, const char *key, const QsGraph *graph, QsHandle handle)
{
  const QsNode *node = qs_graph_node(graph, handle);
  qs_json_string(json, key, node ? node->id : NULL);
}

void
qs_json_nodes(JsonBuilder *json, const char *key, const QsGraph *graph, const GArray *handles)
{
  qs_json_begin_array(json, key);
  for (guint i = 0; i < handles->len; i++)
    qs_json_node(json, NULL, graph, g_array_index(handles, QsHandle, i));
  json_builder_end_array(json);
}

static void
add_precision(JsonBuilder *json, const char *key, QsPrecision precision)
{
  qs_json_string(json, key, precision == QS_PRECISION_KEEP ? NULL : qs_precision_name(precision));
}

void
qs_json_begin_node(JsonBuilder *json, const QsNode *node, QsPrecision precision, QsPrecision ran)
{
  qs_json_begin_object(json, NULL);
  qs_json_string(json, "id", node->id);
  qs_json_string(json, "name", node->name);
  qs_json_string(json, "op", node->op);
  add_precision(json, "precision", precision);
  add_precision(json, "ran", ran);
}

static void
add_shape(JsonBuilder *json, const QsShape *shape)
{
  if (shape->rank < 0) {
    qs_json_string(json, "shape", NULL);
    return;
  }
  qs_json_begin_array(json, "shape");
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] >= 0)
      qs_json_integer(json, NULL, shape->dims[i]);
    else
      qs_json_string(json, NULL, qs_dim_symbol(shape->dims[i]));
  }
  json_builder_end_array(json);
}

void
qs_json_tensor(JsonBuilder *json, const char *name, const QsType *type)
{
  qs_json_begin_object(json, NULL);
  qs_json_string(json, "name", name);
  qs_json_string(json, "dtype",
                 type->dtype == QS_DTYPE_UNKNOWN ? NULL : qs_dtype_name(type->dtype));
  add_shape(json, &type->shape);
  json_builder_end_object(json);
}

void
qs_json_sqnr(JsonBuilder *json, const char *key, const char *overflow_key, double sqnr_db)
{
  qs_json_number(json, key, sqnr_db);
  qs_json_boolean(json, overflow_key, sqnr_db == -INFINITY);
}

void
qs_json_layers(JsonBuilder *json, const QsLayerCounts *layers)
{
  qs_json_begin_object(json, "layers");
  qs_json_count(json, "int8", layers->n_int8);
  qs_json_count(json, "int8-dynamic", layers->n_dynamic);
  qs_json_count(json, "fp16", layers->n_fp16);
  qs_json_count(json, "fp32", layers->n_fp32);
  json_builder_end_object(json);
}
