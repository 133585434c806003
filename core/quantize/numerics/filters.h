/* A layer's weights as filters, one for each output channel, whatever the operator's layout. */
#pragma once

#include "core/passes/query.h"

#define QS_NO_CHANNELS G_MAXINT
/* Filters are copied so many at a time, which suits the cache when they are a matrix's columns. */
#define QS_FILTER_BLOCK 16

/* A filter is [tap][input channel]: the order in which integer kernels add its products. */
typedef struct {
  gsize count;
  gsize n_taps; /* kernel positions; or the matrices of a batch */
  gsize depth;  /* the input channels that one filter reads */
  gsize n_groups;
  gsize filter_stride, tap_stride, depth_stride; /* in the weights */
  gboolean is_convolution;
} QsFilters;

/* The axis of its first input that @node sums over, with a weight for each index: 1, or -1 for the
 * last. QS_NO_CHANNELS for any other node. */
int qs_input_channel_axis(const QsNode *node);

/* Returns FALSE for weights that are empty, or of unknown shape. */
gboolean qs_filters_init(QsFilters *filters, const QsNode *layer);

static inline gsize
qs_filters_length(const QsFilters *filters)
{
  return filters->n_taps * filters->depth;
}

/* The first input channel that filter @index reads. */
static inline gsize
qs_filters_first_input(const QsFilters *filters, gsize index)
{
  return index / (filters->count / filters->n_groups) * filters->depth;
}

/* Each copies the filters from @first on, between the weights and @block, where they lie one after
 * the other. Returns: how many, at most QS_FILTER_BLOCK */
gsize qs_filters_read(const QsFilters *filters, const float *weights, gsize first, float *block);
gsize qs_filters_write(const QsFilters *filters, gint8 *weights, gsize first, const gint8 *block);

/* The largest magnitude among @numbers, each times its one of @factors (nullable). */
float qs_find_peak(const float *numbers, const float *factors, gsize count);
