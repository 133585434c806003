/* A smooth measure of how far a detector's answers are from its reference's. */
#pragma once

#include "core/metrics/boxes/reader.h"

/* The squared errors of the scores, and of the sides of likely boxes against their size. The
 * background, which is most of the outputs, adds next to nothing. */
double qs_box_noise(const QsBoxReader *expected, const QsBoxReader *actual);
