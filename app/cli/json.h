/* JSON output. Each @key is NULL for an element of an array. */
#pragma once

#include "core/analysis/inspect/outcome.h"
#include "core/engines/engine.h"
#include "core/formats/json.h"
#include "core/metrics/evaluation.h"

/* Begins the report's object, with its schema. Returns: (transfer full) */
JsonBuilder *qs_json_new(void);
/* Ends that object, and prints it. */
void qs_json_print(JsonBuilder *json);

/* A null SQNR may mean no error or the worst, so a flag tells them apart. */
void qs_json_sqnr(JsonBuilder *json, const char *key, const char *overflow_key, double sqnr_db);

/* An object under @key with each metric's value, and its figure if it has one. @score: (nullable)
 */
void qs_json_values(JsonBuilder *json, const char *key, const QsScore *score);
/* That as "metrics", with "uncertainty", "reference_metrics" and "doubt" beside it. */
void qs_json_metrics(JsonBuilder *json, const QsScore *score);
/* "budgets": an object with those that are set. */
void qs_json_budgets(JsonBuilder *json, const QsScore *score);

/* The id of a source node, or null. */
void qs_json_node(JsonBuilder *json, const char *key, const QsGraph *graph, QsHandle handle);
/* @handles: of QsHandle */
void qs_json_nodes(JsonBuilder *json, const char *key, const QsGraph *graph, const GArray *handles);
/* Begins an object that describes a source node. */
void qs_json_begin_node(JsonBuilder *json, const QsNode *node, QsPrecision precision,
                        QsPrecision ran);
/* An object with the name, the type and the shape. */
void qs_json_tensor(JsonBuilder *json, const char *name, const QsType *type);

void qs_json_layers(JsonBuilder *json, const QsLayerCounts *layers);
/* "engine": null for our own kernels. */
void qs_json_engine(JsonBuilder *json, const QsEngineInfo *engine);
