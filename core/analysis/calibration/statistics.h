/* The statistics of one tensor, streamed: their size does not grow with the number of samples. */
#pragma once

#include "core/config/calibration.h"
#include "core/runtime/plan.h"

typedef struct QsStatistics QsStatistics;

/* @channel_axis: as qs_input_channel_axis() gives it. Returns: (transfer full) */
QsStatistics *qs_statistics_new(int channel_axis);
/* @statistics: (nullable) */
void qs_statistics_free(QsStatistics *statistics);

/* @view: float32 or float16, with the extremes that qs_view_range() gives */
void qs_statistics_add(QsStatistics *statistics, const QsView *view, float min, float max);

/* Adds a range for @tensor, unless it never held a number. Returns: (nullable) (transfer none) */
QsRange *qs_statistics_store(const QsStatistics *statistics, QsCalibration *calibration,
                             const char *tensor);
