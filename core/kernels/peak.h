/* How fast one core can multiply. */
#pragma once

#include "core/kernels/kernels.h"

/* Multiply-adds per second of the set's plain tile for floats or for 8-bit integers, with its
 * operands in the first cache: the best of many short runs. It takes a few ms. */
double qs_measure_peak(const QsKernels *kernels, bool is_integer);
