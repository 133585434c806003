/* The calibration methods: which part of a tensor's numbers its 256 steps should cover. */
#pragma once

#include "core/config/calibration.h"
#include "core/config/quant-options.h"

typedef struct {
  float low;
  float high;
} QsInterval;

/* An interval that holds 0. Without a histogram, every method is min-max.
 * @useful: beyond it, the tensor's readers tell no numbers apart, so clipping costs nothing */
QsInterval qs_choose_interval(const QsRange *range, QsInterval useful, QsCalibrationMethod method,
                              double percentile);
