#include "app/cli/json.h"

#include "app/cli/terminal.h"
#include "app/view/readings.h"

#include <math.h>
#include <stdio.h>

#define SCHEMA 1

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
  g_autofree char *text = qs_json_finish(json, TRUE);

  qs_clear_status();
  puts(text);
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
qs_json_values(JsonBuilder *json, const char *key, const QsScore *score)
{
  qs_json_begin_object(json, key);
  for (guint i = 0; score && i < score->n_readings; i++) {
    const QsReading *reading = &score->readings[i];
    qs_json_number(json, reading->metric->name, reading->value);
    if (reading->metric->figure)
      qs_json_number(json, reading->metric->figure, reading->loss.figure);
  }
  json_builder_end_object(json);
}

void
qs_json_metrics(JsonBuilder *json, const QsScore *score)
{
  const QsReading *end = score->readings + score->n_readings;

  qs_json_values(json, "metrics", score);
  qs_json_begin_object(json, "uncertainty");
  for (const QsReading *reading = score->readings; reading < end; reading++)
    qs_json_number(json, reading->metric->name, reading->error);
  json_builder_end_object(json);
  qs_json_begin_object(json, "reference_metrics");
  for (const QsReading *reading = score->readings; reading < end; reading++)
    if (reading->metric->figure || reading->metric->ask)
      qs_json_number(json, reading->metric->ask ? reading->metric->name : reading->metric->figure,
                     reading->loss.reference_figure);
  json_builder_end_object(json);

  g_autofree char *doubts = qs_format_doubts(score);
  qs_json_string(json, "doubt", doubts);
}

void
qs_json_budgets(JsonBuilder *json, const QsScore *score)
{
  qs_json_begin_object(json, "budgets");
  for (guint i = 0; i < score->n_readings; i++)
    if (!isnan(score->readings[i].budget))
      qs_json_number(json, score->readings[i].metric->name, score->readings[i].budget);
  json_builder_end_object(json);
}

void
qs_json_layers(JsonBuilder *json, const QsLayerCounts *layers)
{
  qs_json_begin_object(json, "layers");
  QS_FOR_EACH_PRECISION (precision)
    qs_json_count(json, qs_precision_name(precision), layers->counts[precision]);
  json_builder_end_object(json);
}

void
qs_json_engine(JsonBuilder *json, const QsEngineInfo *engine)
{
  if (qs_engine_info_is_builtin(engine)) {
    qs_json_string(json, "engine", NULL);
    return;
  }
  qs_json_begin_object(json, "engine");
  qs_json_string(json, "name", engine->kind->name);
  qs_json_string(json, "version", engine->version);
  qs_json_string(json, "cpu", engine->cpu);
  qs_json_string(json, "machine", engine->machine);
  qs_json_string(json, "library", engine->library);
  qs_json_string(json, "via", engine->via);
  qs_json_string(json, "provider", engine->provider);
  json_builder_end_object(json);
}
