/* Models that write one token after the other, most often with a cache of keys and values.
 * Feeds and outputs are lists of QsTensor, in the graph's order. */
#pragma once

#include "core/graph/graph.h"

typedef struct QsDecoder QsDecoder;

/* Whether that output is only there to be fed to the next step, and so is not judged unasked. */
gboolean qs_graph_output_is_cache(const QsGraph *graph, guint index);

/* For a model that takes ids and gives logits. Without a cache, its graph does not tell whether it
 * was trained to go on with a text. Returns: (transfer full) (nullable) */
QsDecoder *qs_decoder_new(const QsGraph *graph);
void qs_decoder_free(QsDecoder *decoder);

gboolean qs_decoder_takes_cache(const QsDecoder *decoder);
gboolean qs_decoder_needs_encoder(const QsDecoder *decoder);
/* Their places among the feeds and the outputs. */
guint qs_decoder_ids(const QsDecoder *decoder);
guint qs_decoder_logits(const QsDecoder *decoder);

/* Returns: the likeliest token after the last, or -1 if there are no logits */
gint64 qs_decoder_pick_token(const QsDecoder *decoder, const GPtrArray *outputs);
/* The step that reads @token, after the one that made @outputs of @feeds.
 * Returns: (transfer full): its feeds */
GPtrArray *qs_decoder_next_feeds(const QsDecoder *decoder, const GPtrArray *feeds,
                                 const GPtrArray *outputs, gint64 token, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsDecoder, qs_decoder_free)
