/* Figures in words, as several commands show them. */
#pragma once

#include "core/analysis/inspect/outcome.h"

/* "1 sample", "3 samples". Returns: (transfer full) */
char *qs_format_samples(guint count);

/* 0 in place of a @number that would be printed as "-0.00". */
double qs_without_signed_zero(double number, int n_decimals);
