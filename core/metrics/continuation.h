/* What a decoder writes when it always takes the likeliest token. */
#pragma once

#include "core/metrics/metric.h"
#include "core/samples/decoder.h"

typedef struct {
  const QsDecoder *decoder;
  const GArray *end_tokens; /* of QsToken */
  guint max_tokens;
} QsWriter;

/* @first: the outputs of @model for the feeds @prompt. @wanted: (nullable): it stops where it
 * leaves those. Returns: (transfer full): of gint64; at least one */
GArray *qs_continue_prompt(const QsWriter *writer, QsRunnable model, const GPtrArray *prompt,
                           const GPtrArray *first, const GArray *wanted, const QsJob *job,
                           GError **error);
