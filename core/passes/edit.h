/* Edits that many passes make. They keep types and origins right. */
#pragma once

#include "core/graph/geometry.h"
#include "core/graph/infer.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"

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

/* Sets an input, and removes whatever only the old one needed. */
void qs_replace_input(QsNode *node, guint slot, QsValue *value);

/* The only consumer of @value if that is the known operator @op. Returns: (nullable) */
QsNode *qs_only_consumer_if(const QsValue *value, const char *op);
/* The Q that is the only consumer of @value, and quantizes it. Returns: (nullable) */
QsNode *qs_only_q(const QsValue *value);
/* Any Q that quantizes @value. Returns: (nullable) */
QsNode *qs_any_q(const QsValue *value);
/* The other input of a node with two. */
QsValue *qs_other_input(const QsNode *node, const QsValue *value);

/* The number in a constant with one element; NaN for any other @value (nullable). */
double qs_scalar_of(const QsValue *value);

/* Whether a Q or DQ has one constant scale, and one constant zero point or none. */
gboolean qs_has_scalar_params(const QsNode *node);
/* Whether two Q or DQ nodes have scalar parameters and agree in them and in their type. */
gboolean qs_same_params(const QsNode *a, const QsNode *b);
/* The real numbers at the ends of the range of a Q or DQ with scalar parameters. */
void qs_get_real_range(const QsNode *node, float *low, float *high);

/* Whether @node (nullable) is a Resize that only copies elements. */
gboolean qs_resize_moves_data(const QsNode *node);
/* The axis of a layer's weights that its output channels lie on; -1 if they have none. */
int qs_output_channel_axis(const QsNode *layer);

/* Whether each value's numbers depend on the samples, and not only on their shapes.
 * Returns: (transfer full): by handle */
guint8 *qs_find_data_dependence(const QsGraph *graph);

/* Whether @q gives the same integers without the Relu or Clip @clamp. Both may be NULL. */
gboolean qs_q_implies_clamp(const QsNode *q, const QsNode *clamp);
