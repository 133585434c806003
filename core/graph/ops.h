/* The operator table: what we know of each operator without running it. */
#pragma once

#include "core/graph/graph.h"

typedef enum {
  /* Each output element is an element of input 0, and which one does not depend on the values. */
  QS_OP_MOVES_DATA = 1 << 0,
  /* Each output element is an element of input 0, chosen by order (MaxPool). */
  QS_OP_SELECTS_DATA = 1 << 1,
  /* One output element from the same element of the one input. */
  QS_OP_UNARY = 1 << 2,
  /* Computes in integers: its output is quantized, or its products are. */
  QS_OP_INTEGER = 1 << 3,
  /* Only changes the number format: QuantizeLinear, DequantizeLinear, Cast. */
  QS_OP_CONVERTS = 1 << 4,
  /* Its float type is not set by its float inputs alone, so it takes no precision. */
  QS_OP_FIXED_TYPE = 1 << 5,
  /* Never negative, whatever the input. */
  QS_OP_NON_NEGATIVE = 1 << 6,
  QS_OP_CONVOLVES = 1 << 7,
  QS_OP_MULTIPLIES_MATRICES = 1 << 8,
} QsOpFlags;

typedef struct QsInference QsInference;
typedef void (*QsInferFunc)(QsInference *inference);

struct QsOpInfo {
  const char *domain;
  const char *name;
  QsInferFunc infer;
  /* The inputs' names, separated by spaces. "?" after one: optional; "*": repeats. "=" before
   * one: it has the operator's main type, as all others so marked. "~": it may have another,
   * but only in newer opsets. */
  const char *inputs;
  QsOpFlags flags;
  /* (nullable): the attributes, of any opset, that the kernel obeys or that change no result,
   * separated by spaces. "name=value": it knows only that value. */
  const char *attributes;
  QsDtype result;   /* of the first output, where that is always the same */
  guint zero_point; /* if not 0, the slot of the zero point that gives that output its type */
};

/* Returns: (nullable) */
const QsOpInfo *qs_op_lookup(const char *domain, const char *name);

/* The table's row at @index. Returns: (nullable): NULL past the last */
const QsOpInfo *qs_op_at(gsize index);

/* Whether @node (nullable) is a known operator with any of @flags. */
gboolean qs_node_has_flag(const QsNode *node, QsOpFlags flags);
/* Whether @node (nullable) is a convolution or a matrix product. */
gboolean qs_node_is_layer(const QsNode *node);
/* Whether @node (nullable) is an operator on integers, or on packed weights. */
gboolean qs_node_is_integer_form(const QsNode *node);
/* Whether @node (nullable) is a Relu or a Clip. */
gboolean qs_node_is_clamp(const QsNode *node);

/* "W" for a Conv's slot 1. Returns: (transfer full): the slot's number if the name is unknown */
char *qs_node_dup_input_name(const QsNode *node, guint slot);
/* Whether the input must have the operator's main type. */
gboolean qs_node_input_has_main_type(const QsNode *node, guint slot);
/* Whether the input changes type with the node's precision; a Resize's scales do not. */
gboolean qs_node_input_follows_precision(const QsNode *node, guint slot);
gboolean qs_node_input_is_required(const QsNode *node, guint slot);

/* The first attribute of a known operator whose meaning we do not know, so that the node can be
 * neither run nor rewritten. Returns: (nullable) (transfer none) */
const QsAttr *qs_node_find_unknown_attr(const QsNode *node);

/* Multiply-adds of its convolutions and matrix products, with 1 for each free dimension. */
guint64 qs_node_count_macs(const QsNode *node);
