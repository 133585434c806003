/* The steps from a config to the tuned graph, in their order. */
#pragma once

#include "core/passes/edit.h"
#include "core/passes/precision/precision.h"

typedef struct {
  QsPrecision in_file;
  QsPrecision wanted; /* KEEP where the config leaves the node alone */
} QsDecision;

typedef struct {
  const QsGraph *source;
  const QsConfig *config;
  const QsCalibration *calibration; /* (nullable) */
  gboolean limit_weight_pairs;
  QsTuned *tuned;
  QsDecision *decisions; /* by source handle */
  const QsJob *job;
} QsTuning;

/* @node (nullable) is of the tuned graph. Both are KEEP for one that is not from the source. */
QsDecision qs_tuning_decision(const QsTuning *tuning, const QsNode *node);
/* The precision that @node (nullable) ends up with. */
QsPrecision qs_tuning_precision(const QsTuning *tuning, const QsNode *node);
/* Returns: (nullable) */
const QsRange *qs_tuning_range(const QsTuning *tuning, const QsValue *value);

/* The Relu or Clip that is the only consumer of the node's output. Returns: (nullable) */
QsNode *qs_following_clamp(const QsNode *node);
/* Whether the node's output only holds numbers of its first input. */
gboolean qs_passes_numbers_on(const QsNode *node);

/* decide.c: fills in the decisions. */
gboolean qs_tuning_decide(QsTuning *tuning, GError **error);
/* unquantize.c: takes Q and DQ away from the nodes that are to be float. */
gboolean qs_tuning_unquantize(QsTuning *tuning, GError **error);
/* retype.c: gives each node its float type, with Casts at the borders. */
gboolean qs_tuning_retype(QsTuning *tuning, GError **error);
/* quantize.c: puts Q and DQ around the nodes that are to be INT8. */
gboolean qs_tuning_quantize(QsTuning *tuning, GError **error);
