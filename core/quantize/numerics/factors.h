/* One scale serves all channels of a layer's input, so a few large ones leave the others only a few
 * steps. Dividing each channel by a factor, and multiplying the weights that read it, evens that
 * out at the weights' cost. These functions choose the factors. */
#pragma once

#include "core/quantize/numerics/filters.h"
#include "core/quantize/numerics/methods.h"

typedef struct {
  const QsRange *range;    /* of the input, with channels */
  QsInterval interval;     /* what its 8 bits would cover without factors */
  const GPtrArray *layers; /* of QsNode: those that read it, with weights that fit its channels */
  /* (nullable): the layer that makes it, if that has one scale for all its weights. Its filters
   * are then evened out, in place of the channels that they make. */
  const QsNode *producer;
  /* How much of the unevenness moves to the weights: SmoothQuant's alpha. With 0, the one that is
   * expected to leave the least noise; and no factors unless the noise falls by @least_gain dB. */
  double alpha;
  double least_gain;
} QsBalancing;

/* Returns: (transfer full): a list of one QsTensor with the factors, or an empty one */
GPtrArray *qs_choose_factors(const QsBalancing *balancing, GError **error);

/* What the channels of @range cover, once clipped to @interval and divided by @factors. */
QsInterval qs_rescale_interval(const QsRange *range, QsInterval interval, const float *factors);
