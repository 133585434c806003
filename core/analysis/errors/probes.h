/* Where in a target's graph each source node's result can be read. */
#pragma once

#include "core/config/config.h"

typedef struct {
  QsHandle value;  /* of the target's graph */
  QsHandle origin; /* the source value whose numbers it holds */
  QsHandle node;   /* the source node whose result it is */
} QsProbe;

/* A result is read behind its Q, whose rounding is part of the node's error.
 * @precisions: by source handle. Returns: (transfer full): of QsProbe */
GArray *qs_place_probes(const QsGraph *source, const QsPrecision *precisions, const QsGraph *fused);

/* Returns FALSE unless @value holds floats, or integers whose meaning is known. */
gboolean qs_value_find_encoding(const QsValue *value, QsEncoding *encoding);
