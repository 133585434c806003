#pragma once

#include "core/runtime/clock.h"

#include <glib.h>

/* A median, and half the interquartile range. */
typedef struct {
  double median;
  double spread;
} QsSummary;

/* Sorts the @count numbers, of which there is at least one. */
QsSummary qs_summarize(double *numbers, gsize count);
