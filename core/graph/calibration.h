/* The ranges that a model's tensors took on samples. Reference-counted; unchanged once shared. */
#pragma once

#include <glib.h>

typedef struct {
  char *tensor; /* its name in the source graph */
  float min;
  float max;
} QsRange;

typedef struct {
  char *model_hash; /* see qs_model_dup_hash() */
  guint n_samples;
  GPtrArray *ranges; /* of QsRange, in the order added */
  GHashTable *ranges_by_name;
} QsCalibration;

/* Returns: (transfer full) */
QsCalibration *qs_calibration_new(const char *model_hash, guint n_samples);
QsCalibration *qs_calibration_ref(QsCalibration *calibration);
void qs_calibration_unref(QsCalibration *calibration);

/* Widens the range of @tensor to hold @min and @max. */
void qs_calibration_add(QsCalibration *calibration, const char *tensor, float min, float max);
/* Returns: (nullable) (transfer none) */
const QsRange *qs_calibration_find(const QsCalibration *calibration, const char *tensor);
/* Both may be NULL. */
gboolean qs_calibration_equal(const QsCalibration *a, const QsCalibration *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsCalibration, qs_calibration_unref)
