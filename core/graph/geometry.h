/* Attributes resolved against shapes. Inference and the runtime share these, so they agree. */
#pragma once

#include "core/graph/graph.h"

#define QS_MAX_SPATIAL (QS_MAX_RANK - 2)

/* The sliding window of a convolution or pool, with auto_pad and ceil_mode applied. Under
 * ceil_mode the last window may reach past pad_end. */
typedef struct {
  int rank;
  gint64 kernel[QS_MAX_SPATIAL];
  gint64 stride[QS_MAX_SPATIAL];
  gint64 dilation[QS_MAX_SPATIAL];
  gint64 pad_begin[QS_MAX_SPATIAL];
  gint64 pad_end[QS_MAX_SPATIAL];
  gint64 output[QS_MAX_SPATIAL]; /* QS_DIM_UNKNOWN for a free input dimension */
} QsWindow;

/* @weight: (nullable): a convolution's weight shape. Returns FALSE for invalid attributes. */
gboolean qs_node_get_window(const QsNode *node, const QsShape *input, const QsShape *weight,
                            QsWindow *window);

/* Whether any of its dilations is not 1. */
gboolean qs_node_is_dilated(const QsNode *node);

/* A Slice, for every axis of its input: element i of the output is start + i * step. */
typedef struct {
  gint64 start[QS_MAX_RANK];
  gint64 step[QS_MAX_RANK];
  QsShape output;
} QsSlice;

/* Returns FALSE when the bounds are unknown or invalid. */
gboolean qs_node_get_slice(const QsNode *node, QsSlice *slice);

/* A list that is the attribute @name in old opsets and input @slot in new ones.
 * Returns: its length; 0 when absent; -1 when unknown or longer than @capacity. */
int qs_node_get_list(const QsNode *node, const char *name, guint slot, gint64 *list, int capacity);

/* The first input's axes that the attribute "axes" or input @slot lists, or else all.
 * Returns: how many; -1 when they are unknown or invalid */
int qs_node_get_axes(const QsNode *node, guint slot, int axes[QS_MAX_RANK]);

/* A Resize or Upsample, for every axis of its input. */
typedef struct {
  double scales[QS_MAX_RANK]; /* NaN where it is not known */
  QsShape output;
} QsResize;

/* Returns FALSE when its axes are invalid, or it is known to have neither scales nor sizes. */
gboolean qs_node_get_resize(const QsNode *node, QsResize *resize);

/* Whether its images are stored as [batch][spatial axes][channel]. */
gboolean qs_node_has_channels_last(const QsNode *node);
/* @shape with axis @from moved to the place @to; as it is, if it lacks either. */
QsShape qs_shape_move_axis(const QsShape *shape, gint64 from, gint64 to);

/* The axes that a Reduce operator reduces, a bit each. Returns FALSE when unknown or invalid. */
gboolean qs_node_get_reduced_axes(const QsNode *node, guint *mask);

/* A Transpose's permutation. Returns FALSE when it is not one. */
gboolean qs_node_get_permutation(const QsNode *node, int rank, int permutation[QS_MAX_RANK]);

/* The bounds of a Relu, or of a Clip whose bounds are constant; infinite where there is none.
 * Returns FALSE for any other @node (nullable). */
gboolean qs_node_get_clamp(const QsNode *node, float *low, float *high);
