/* What a model's outputs are, as far as their names and the graph tell. */
#pragma once

#include "core/metrics/metric.h"

/* Whether its name is that of features or hidden states. */
gboolean qs_output_is_embedding(const QsValue *output);
/* The node that makes its numbers, if that is @op or its quantized form. Returns: (nullable) */
const QsNode *qs_output_find_maker(const QsValue *output, const char *op);

/* Returns: the place of a decoder's logits among the graph's outputs; -1 unless they count */
int qs_case_find_logits(const QsCase *judged);
/* Also where the layout of its boxes is open. */
gboolean qs_case_has_boxes(const QsCase *judged);
/* Fails for a detector, whose outputs mix places with scores. */
gboolean qs_case_check_no_boxes(const QsCase *judged, GError **error);
/* For a message: the names and shapes of the first few that count. Returns: (transfer full) */
char *qs_case_describe_outputs(const QsCase *judged);

/* Returns: the place of the attention mask among the feeds, or -1 */
int qs_case_find_mask(const QsCase *judged);
/* Whether @mask is of the tokens on the first two axes of @shape. A decoder's is of its past too.
 */
gboolean qs_mask_covers(const QsTensor *mask, const QsShape *shape);
/* Whether such a token is no padding. @token: counted through both axes */
gboolean qs_mask_keeps(const QsTensor *mask, const QsShape *shape, gsize token);
