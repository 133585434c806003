/* Edits that many passes make. They keep types and origins right. */
#pragma once

#include "core/graph/infer.h"
#include "core/passes/query.h"

/* A new value for the numbers of @value in another form. */
QsValue *qs_add_twin(QsGraph *graph, const QsValue *value, const char *suffix);

/* Adds a standard operator that stands for the same source nodes as @owner, and infers it.
 * @inputs: NULL-terminated */
QsNode *qs_add_op(const QsNode *owner, const char *op, QsValue *const *inputs, QsValue *output);

/* Adds a Q or DQ (@op) with the domain, scale, zero point and axis of the Q or DQ @model. */
QsNode *qs_add_conversion_like(const QsNode *model, const QsNode *owner, const char *op,
                               QsValue *input, QsValue *output);

/* Quantizes @value as the Q or DQ @model does, and dequantizes it into @result. */
void qs_add_pair_like(const QsNode *model, const QsNode *owner, QsValue *value, QsValue *result);

/* Gives the producer of @value a twin to write to, and leaves @value without a producer: the way
 * to put nodes behind a value whose name must stay. Returns: the twin */
QsValue *qs_detach_from_producer(QsValue *value, const char *suffix);

/* Makes @node write the output of @last, which it now stands for too, and removes @last. */
void qs_absorb(QsNode *node, QsNode *last);
/* The same for another output than the first. */
void qs_absorb_at(QsNode *node, guint slot, QsNode *last);

/* Makes the readers of @value read @source instead, and removes what is then unused.
 * Returns FALSE, with nothing changed, when both names have to stay. */
gboolean qs_forward(QsValue *value, QsValue *source);

/* The same, with an Identity where they do. */
void qs_forward_or_copy(QsValue *value, QsValue *source);

/* Sets an input, and removes whatever only the old one needed. */
void qs_replace_input(QsNode *node, guint slot, QsValue *value);
/* Makes @node stand for the producer of its first input too, and read the first input of that. */
void qs_skip_producer(QsNode *node);
