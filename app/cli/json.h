/* JSON output. Each @key is NULL for an element of an array. */
#pragma once

#include "core/analysis/inspect/outcome.h"
#include "core/engines/engine.h"
#include "core/formats/json.h"

/* Begins the report's object, with its schema. Returns: (transfer full) */
JsonBuilder *qs_json_new(void);
/* Ends that object, and prints it. */
void qs_json_print(JsonBuilder *json);

/* A null SQNR may mean no error or the worst, so a flag tells them apart. */
void qs_json_sqnr(JsonBuilder *json, const char *key, const char *overflow_key, double sqnr_db);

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
