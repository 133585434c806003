/* The numbers in one tensor, before and after it is quantized. */
#pragma once

#include "core/config/config.h"
#include "core/samples/samples.h"

#define QS_VIEW_BINS 64
#define QS_VIEW_SAMPLES 4

/* An input or output of a source node. */
typedef struct {
  QsHandle node;
  gboolean is_input;
  guint slot;
} QsPort;

/* Of the finite numbers. */
typedef struct {
  guint64 count;
  guint64 n_zeros;
  guint64 n_not_finite;
  double min, max, mean, deviation;
  guint64 bins[QS_VIEW_BINS];
} QsDistribution;

/* Reference-counted and unchanging. */
typedef struct {
  QsPort port;
  guint n_samples; /* 0 for a constant */
  gboolean random_samples;
  /* The reference's numbers, or else the file's before its Q. No count if only integers are left.
   */
  QsDistribution original;
  gboolean from_reference;
  /* What the configured model makes of them, dequantized. No count if it does not round this
   * tensor. */
  QsDistribution rounded;
  double low, high; /* where the bins of both start and end */
  double sqnr_db;   /* of one against the other; NAN without both */
  /* What its integers can stand for, over all channels; NAN unless it is quantized. */
  double range_min, range_max;
  double clipped_share; /* of the original numbers, beyond that range */
  QsTensor *scales;     /* (nullable): if there are several */
  QsTensor *tensor;     /* the real numbers that the configured model has, for the first sample */
} QsTensorView;

/* Runs the first few samples as far as the port, unless it holds a constant.
 * @samples: (nullable): NULL for a random one. Returns: (transfer full) */
QsTensorView *qs_view_tensor(QsModel *model, const QsConfig *config, QsSamples *samples,
                             QsPort port, const QsJob *job, GError **error);
QsTensorView *qs_tensor_view_ref(QsTensorView *view);
void qs_tensor_view_unref(QsTensorView *view);

/* As .npy. Atomic. */
gboolean qs_tensor_view_save(const QsTensorView *view, const char *path, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTensorView, qs_tensor_view_unref)
