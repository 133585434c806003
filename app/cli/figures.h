/* Figures in words, as several commands show them. */
#pragma once

#include "core/analysis/inspect/outcome.h"

/* "1 sample", "3 samples". Returns: (transfer full) */
char *qs_format_samples(guint count);

/* 0 in place of a @number that would be printed as "-0.00". */
double qs_without_signed_zero(double number, int n_decimals);

/* "18 int8, 3 fp32"; empty without layers. Returns: (transfer full) */
char *qs_format_layers(const QsLayerCounts *layers);
