/* A small model that shows a runtime some steps of a large one, with enough around each that the
 * runtime fuses it and lays it out as it would in the whole. */
#pragma once

#include "core/analysis/search/variant.h"

typedef struct {
  QsGraph *graph; /* standard ONNX */
  GPtrArray *feeds;
  /* By a handle of @graph's nodes: the node of the variant's fixed graph that does its work, or
   * NULL. */
  GPtrArray *steps;
} QsExcerpt;

/* @steps: (nullable): of QsNode, in the variant's fixed graph; NULL for all, on the real feeds.
 * Returns: (nullable) (transfer full): NULL if there is not the memory for its feeds */
QsExcerpt *qs_excerpt_new(const QsVariant *variant, const GPtrArray *steps);
void qs_excerpt_free(QsExcerpt *excerpt);

/* Adds to @found (of QsNode) what lies upstream or downstream of @step and can bear on its time:
 * its neighbours, and what follows those up to the next convolutions. */
void qs_list_surroundings(const QsNode *step, gboolean upstream, GPtrArray *found);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsExcerpt, qs_excerpt_free)
