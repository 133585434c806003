/* The precisions that a node can have. The values have no order; ask the functions below. */
#pragma once

#include "core/graph/graph.h"

typedef enum {
  QS_PRECISION_KEEP, /* as in the file; in a report: the node has no float result */
#define QS_PRECISION(id, ...) QS_PRECISION_##id,
#include "core/graph/precision-rows.h"
#undef QS_PRECISION
  QS_N_PRECISIONS,
} QsPrecision;

/* Declares @precision, and goes through the table. That leaves out KEEP. */
#define QS_FOR_EACH_PRECISION(precision)                                                           \
  for (QsPrecision precision = QS_PRECISION_KEEP + 1; (precision) < QS_N_PRECISIONS; (precision)++)

/* Its texts are not yet translated. */
typedef struct {
  const char *name;       /* in configs, flags and reports */
  const char *aliases[6]; /* NULL-terminated */
  const char *label;      /* for a button or a badge */
  const char *title;      /* (nullable): for a menu, where @label says too little */
  const char *hint;       /* (nullable) */
  guint32 colors[2];      /* for the light and the dark style; dark enough for white text */
  QsDtype weights;
  QsDtype activations; /* between nodes. A target may prefer the other signedness. */
  gboolean is_weights_only;
} QsPrecisionInfo;

/* Returns: (transfer none) */
const QsPrecisionInfo *qs_precision_info(QsPrecision precision);
const char *qs_precision_name(QsPrecision precision);
/* Takes a name or an alias, in any case. */
gboolean qs_precision_parse(const char *text, QsPrecision *precision);

/* "keep|fp32|…" */
extern const char qs_precision_names[];
/* The same for a sentence, with commas and “or”. Returns: (transfer full) */
char *qs_precision_list_names(void);

/* Whether its weights are integers, or floats. Neither holds for KEEP. */
gboolean qs_precision_is_quantized(QsPrecision precision);
gboolean qs_precision_is_float(QsPrecision precision);
/* Whether its weights are integers, while no activation is rounded as a whole. */
gboolean qs_precision_is_weights_only(QsPrecision precision);
/* Whether it rounds anything that FP32 holds. */
gboolean qs_precision_is_lossy(QsPrecision precision);
/* Whether its activations are integers, with scales from a calibration. */
gboolean qs_precision_needs_ranges(QsPrecision precision);
/* How many precisions have narrower weights, or the same weights and narrower activations. */
guint qs_precision_rank(QsPrecision precision);

/* Whether @node computes on floats, and so can be given a precision. */
gboolean qs_node_takes_precision(const QsNode *node);
