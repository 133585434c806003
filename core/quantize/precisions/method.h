/* What the quantizer does for a precision. Each row of core/graph/precision-rows.h names a method.
 * The steps before and after it see to Casts, and take away a file's Q and DQ nodes. */
#pragma once

#include "core/quantize/quantizer.h"

/* Only the first function is required. The others are asked in this order. */
typedef struct {
  /* Whether a file gives @node this precision. */
  gboolean (*recognize)(const QsNode *node);
  /* Whether it reaches @node as the default; NULL for every node.
   * @feeders: (nullable): see qs_quantizer_find_layer_feeders(); not yet known for layers */
  gboolean (*is_default_for)(const QsQuantizer *quantizer, const QsNode *node,
                             const guint8 *feeders);
  /* Why @node cannot have it at all. Returns: (nullable): translated */
  const char *(*find_obstacle)(const QsNode *node);
  /* Whether it leaves @node in working order; if not, a finding says why. */
  gboolean (*check)(const QsQuantizer *quantizer, const QsNode *node, QsChosenBy by);
  gint64 opset; /* the least that what it writes needs */
  /* Rewrites @node, which has its float type by now. */
  gboolean (*apply)(const QsQuantizer *quantizer, QsNode *node, GError **error);
} QsPrecisionMethod;

#define QS_PRECISION(id, method, ...) extern const QsPrecisionMethod method;
#include "core/graph/precision-rows.h"
#undef QS_PRECISION

/* Returns: (transfer none): for KEEP, one without functions */
const QsPrecisionMethod *qs_precision_method(QsPrecision precision);
