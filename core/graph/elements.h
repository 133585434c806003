/* The content of small integer tensors, as far as inference can follow it: shape arithmetic. */
#pragma once

#include "core/graph/graph.h"

typedef enum {
  QS_ELEMENT_ANY,
  QS_ELEMENT_FREE_DIM, /* never negative; the number is a symbol or QS_DIM_UNKNOWN */
  QS_ELEMENT_KNOWN,
} QsElementKind;

typedef struct {
  gint64 number;
  QsElementKind kind;
} QsElement;

struct QsElements {
  int count;
  QsElement items[QS_MAX_TRACKED_ELEMENTS];
};

/* Returns: (transfer full): a copy with room for its own items only; free it with g_free() */
QsElements *qs_elements_dup(const QsElements *elements);

/* Returns FALSE unless @value (nullable) is a small int64, int32 or bool tensor of known size. */
gboolean qs_value_get_elements(const QsValue *value, QsElements *elements);

/* The dimension that @element stands for; unknown for a negative one. */
gint64 qs_element_to_dim(QsElement element);

/* Sets the elements of the first output of a node whose type has just been inferred. */
void qs_node_follow_elements(QsNode *node);
