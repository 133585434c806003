/* Tensors that were derived from a model's constants, kept so that they are derived only once. Any
 * thread may use a memo. It forgets everything when it grows too large. */
#pragma once

#include "core/graph/tensor.h"

typedef struct QsMemo QsMemo;

/* Returns: (transfer full) */
QsMemo *qs_memo_new(void);
void qs_memo_free(QsMemo *memo);

/* In both, @memo may be NULL, which remembers nothing. @subject (nullable) is what the tensors are
 * derived from, by identity; @recipe holds all else that they depend on. */

/* Returns: (nullable) (transfer full): of QsTensor, not to be changed */
GPtrArray *qs_memo_find(QsMemo *memo, QsTensor *subject, const GString *recipe);
/* @tensors: (transfer none): of QsTensor, each nullable */
void qs_memo_add(QsMemo *memo, QsTensor *subject, const GString *recipe, GPtrArray *tensors);
