/* Products of the float matrices that the quantizer itself works with. */
#pragma once

#include "core/kernels/parallel.h"

#include <glib.h>

/* A part of a row-major matrix. */
typedef struct {
  float *first;
  gsize stride;
} QsMatrix;

/* @c += @factor * @a * @b, where @c has @n_rows and @n_columns. @threads: (nullable) */
void qs_add_product(QsMatrix c, float factor, QsMatrix a, QsMatrix b, gsize n_rows, gsize n_columns,
                    gsize depth, QsThreads *threads);

/* The same with the transpose of @a, which has @depth rows. */
void qs_add_transposed_product(QsMatrix c, float factor, QsMatrix a, QsMatrix b, gsize n_rows,
                               gsize n_columns, gsize depth, QsThreads *threads);
