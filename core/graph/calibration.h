/* What a model's tensors held on samples: enough for any choice of precisions, methods and options.
 * Reference-counted; unchanged once shared. */
#pragma once

#include "core/graph/memo.h"

/* A histogram counts magnitudes, the positive numbers' first and then the negative ones'. Bins lie
 * on a float's exponent and first five bits, so they never need to be split. The last bin of each
 * half holds the tensor's peak, and the first one all that is 2^16 times smaller, with the zeros.
 */
#define QS_HISTOGRAM_BINS 512
#define QS_HISTOGRAM_SHIFT 18

/* The bin of @magnitude, counted from that of 0. */
static inline int
qs_magnitude_bin(float magnitude)
{
  guint32 bits;

  memcpy(&bits, &magnitude, sizeof bits);
  return (int)((bits & G_MAXINT32) >> QS_HISTOGRAM_SHIFT);
}

/* The least magnitude in @bin. */
static inline float
qs_bin_edge(int bin)
{
  guint32 bits = (guint32)MAX(bin, 0) << QS_HISTOGRAM_SHIFT;
  float edge;

  memcpy(&edge, &bits, sizeof edge);
  return edge;
}

typedef struct {
  float min;
  float max;
  float mean;
  float mean_square;
} QsChannelStats;

typedef struct {
  char *tensor; /* its name in the source graph */
  float min;
  float max;
  float *histogram; /* (nullable): 2 * QS_HISTOGRAM_BINS counts */
  /* (nullable): for the input of a layer with weights, along the axis that the layer sums over */
  QsChannelStats *channels;
  gsize n_channels;
} QsRange;

typedef struct {
  char *model_hash; /* see qs_model_dup_hash() */
  guint n_samples;
  GPtrArray *ranges; /* of QsRange, in the order added */
  GHashTable *ranges_by_name;
  gboolean has_only_extremes; /* its file has no histograms and channels */
  QsMemo *memo;               /* what the quantizer has worked out with it */
} QsCalibration;

/* Returns: (transfer full) */
QsCalibration *qs_calibration_new(const char *model_hash, guint n_samples);
QsCalibration *qs_calibration_ref(QsCalibration *calibration);
void qs_calibration_unref(QsCalibration *calibration);

/* Widens the range of @tensor to hold @min and @max.
 * Returns: (transfer none): the range, which frees the histogram and channels that it is given */
QsRange *qs_calibration_add(QsCalibration *calibration, const char *tensor, float min, float max);
/* Returns: (nullable) (transfer none) */
const QsRange *qs_calibration_find(const QsCalibration *calibration, const char *tensor);
/* Both may be NULL. */
gboolean qs_calibration_equal(const QsCalibration *a, const QsCalibration *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsCalibration, qs_calibration_unref)
