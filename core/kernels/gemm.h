/* Matrix products and convolutions: packing, blocking and threads around a set's tile kernels. */
#pragma once

#include "core/kernels/kernels.h"
#include "core/kernels/parallel.h"

/* Where the rows of the left matrix start. They form images of @height lines of @width rows: the
 * output pixels of a convolution, on an input that already has its padding. */
typedef struct {
  size_t count;
  size_t width, height;
  size_t stride, line_stride, image_stride;
} QsRows;

/* Unpacked weights: floats or bytes, with one of the two strides equal to 1. */
typedef struct {
  const void *data;
  size_t depth_stride;
  size_t column_stride;
  /* A filter's pixels. Above 1, a column is stored [channel][pixel], as in ONNX, with a depth
   * stride of 1; the product reads it [pixel][channel]. */
  size_t n_pixels;
} QsWeights;

typedef struct {
  const QsKernels *kernels;
  bool is_integer;
  /* Column c then sums over element c of each tap: one group, and @depth equals @n_columns. */
  bool is_depthwise;

  /* Floats, or int16 from the set's widen() with one spare element at the end. */
  const void *input;
  QsRows rows;
  const size_t *taps; /* as in QsTile */
  size_t n_taps;
  size_t depth;

  /* Group g reads the input from element g * depth, and has @n_columns columns of its own. */
  size_t n_groups;
  size_t n_columns;

  QsWeights weights;
  /* From qs_gemm_pack(); if NULL, the run packs each panel when it needs it. */
  const void *packed;
  bool has_signed_weights;
  const int16_t *weight_zero_points; /* for each column */
  /* Emulates AVX2's pair saturation; only for inputs and weights of unlike sign, not depthwise. */
  bool saturates;
  int32_t input_zero_point; /* which widen() took away */

  QsEpilogue epilogue;
  QsUnary activation; /* of a float output, after the epilogue */
} QsGemm;

const QsGemmKernels *qs_gemm_kernels(const QsGemm *gemm);

/* In bytes. These read no data. */
size_t qs_gemm_panel_size(const QsGemm *gemm);
size_t qs_gemm_packed_size(const QsGemm *gemm);
size_t qs_gemm_scratch_size(const QsGemm *gemm, QsThreads *threads);

void qs_gemm_pack(const QsGemm *gemm, void *packed, QsThreads *threads);
void qs_gemm_pack_panel(const QsGemm *gemm, size_t group, size_t panel, void *packed);

void qs_gemm_run(const QsGemm *gemm, void *scratch, QsThreads *threads);
