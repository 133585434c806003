/* The inner loops, as one table of functions for each instruction set; see docs/kernels.md.
 *
 * Sizes and strides count elements. A kernel does not allocate, cannot fail, needs no alignment,
 * and touches nothing outside its buffers. A "step" is 1, or 0 to repeat one element. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QS_ALWAYS_INLINE static inline __attribute__((always_inline))

/* No kernel set has a larger tile. */
#define QS_MAX_TILE_ROWS 16
#define QS_MAX_TILE_COLUMNS 64
/* The pixels that a depthwise kernel computes in one call. */
#define QS_DEPTHWISE_ROWS 4

typedef enum {
  QS_NUMBER_U8,
  QS_NUMBER_S8,
  QS_NUMBER_U16,
  QS_NUMBER_S16,
  QS_NUMBER_S32,
  QS_NUMBER_F32,
} QsNumberType;

static inline size_t
qs_number_size(QsNumberType type)
{
  return type <= QS_NUMBER_S8 ? 1 : type <= QS_NUMBER_S16 ? 2 : 4;
}

static inline size_t
qs_size_min(size_t a, size_t b)
{
  return a < b ? a : b;
}

static inline size_t
qs_divide_up(size_t a, size_t b)
{
  return (a + b - 1) / b;
}

/* Element-wise work. The output may be an input of the same size. */

typedef enum {
  QS_UNARY_IDENTITY,
  QS_UNARY_CLAMP,        /* to [alpha, beta]; NaN stays */
  QS_UNARY_LEAKY_RELU,   /* with slope alpha */
  QS_UNARY_HARD_SIGMOID, /* alpha * x + beta, clamped to [0, 1] */
  QS_UNARY_HARD_SWISH,
  QS_UNARY_SIGMOID,
  QS_UNARY_SWISH, /* x * sigmoid(alpha * x) */
  QS_UNARY_TANH,
  QS_UNARY_ERF,
  QS_UNARY_GELU,
  QS_UNARY_GELU_TANH,
  QS_UNARY_EXP,
  QS_UNARY_SQRT,
  QS_UNARY_NEG,
  QS_UNARY_ABS,
  QS_UNARY_RECIPROCAL,
  QS_UNARY_FLOOR,
  QS_UNARY_CEIL,
  QS_UNARY_ROUND,
  QS_UNARY_LOG,
  QS_UNARY_SIN,
  QS_UNARY_COS,
  QS_UNARY_SOFTPLUS,
  QS_UNARY_ELU, /* alpha * (exp(x) - 1) below 0 */
  QS_N_UNARY,
} QsUnaryKind;

typedef struct {
  QsUnaryKind kind;
  float alpha;
  float beta;
} QsUnary;

typedef enum {
  QS_BINARY_ADD,
  QS_BINARY_SUB,
  QS_BINARY_MUL,
  QS_BINARY_DIV,
  QS_BINARY_MIN, /* NaN if either is */
  QS_BINARY_MAX,
  QS_BINARY_PRELU,
  QS_N_BINARY,
} QsBinaryKind;

typedef void QsUnaryFunc(const QsUnary *unary, const float *x, float *y, size_t count);
typedef void QsBinaryFunc(QsBinaryKind kind, const float *a, size_t a_step, const float *b,
                          size_t b_step, float *y, size_t count);
/* y = condition ? a : b, on elements of @size 1, 2, 4 or 8 bytes. @steps: of the three inputs. */
typedef void QsSelectFunc(size_t size, const uint8_t *condition, const void *a, const void *b,
                          const size_t steps[3], void *y, size_t count);

/* Work on one row. */

typedef float QsSumFunc(const float *x, size_t count);
typedef void QsSoftmaxFunc(const float *x, float *y, size_t count, bool logarithm);

typedef struct {
  float mean;
  float inverse_deviation;
} QsMoments;

/* y = (x - mean) / sqrt(variance + epsilon) * scale + bias; @scale and @bias may be NULL. */
typedef QsMoments QsNormalizeFunc(const float *x, const float *scale, const float *bias,
                                  float epsilon, float *y, size_t count);

/* Widens @range, a minimum and a maximum, to hold every number of @x. */
typedef void QsRangeFunc(const float *x, size_t count, float range[2]);
/* Adds the squares of @reference to sums[0], and those of the differences to sums[1], wherever
 * the reference's magnitude is at most @limit. */
typedef void QsCompareFunc(const float *x, const float *reference, float limit, size_t count,
                           double sums[2]);

/* Number formats. */

typedef struct {
  QsNumberType type; /* an integer type; up to 16 bits for quantizing */
  const float *scale;
  const int32_t *zero_point;
  size_t step;       /* of both */
  int32_t low, high; /* for quantizing: within the type's range */
} QsQuantization;

/* How real numbers, already divided by the scale, become 8-bit integers of either sign. */
typedef struct {
  int32_t zero_point;
  int32_t low, high;
} QsRounding;

/* An 8-bit input of an integer sum or product. */
typedef struct {
  const void *data;
  size_t step;
  bool is_signed;
  int32_t zero_point;
  float scale; /* a product uses only that of its first term */
} QsTerm;

typedef void QsQuantizeFunc(const QsQuantization *how, const float *x, void *y, size_t count);
typedef void QsDequantizeFunc(const QsQuantization *how, const void *x, float *y, size_t count);
typedef void QsFromHalfFunc(const uint16_t *x, float *y, size_t count);
typedef void QsToHalfFunc(const float *x, uint16_t *y, size_t count);
typedef void QsCombineFunc(const QsTerm *a, const QsTerm *b, const QsRounding *rounding, void *y,
                           size_t count);
/* y = x - zero_point, from 8 bits. */
typedef void QsWidenFunc(const void *x, bool is_signed, int32_t zero_point, int16_t *y,
                         size_t count);

/* Pools and layout. */

/* A rectangle of channels-last pixels, of floats or 8-bit integers; it is not empty. */
typedef struct {
  QsNumberType type;
  const void *first;
  size_t height, width;
  size_t line_stride, pixel_stride;
  size_t n_channels;
} QsPatch;

/* A result for each channel. Sums of integers are int32. A maximum ignores NaN. */
typedef void QsPoolFunc(const QsPatch *patch, void *y);
/* y[column][row] = x[row][column], on elements of @size 1, 2, 4 or 8 bytes. */
typedef void QsTransposeFunc(size_t size, const void *x, size_t x_stride, void *y, size_t y_stride,
                             size_t n_rows, size_t n_columns);

/* Matrix products; gemm.h drives these. Inputs are float, or int16 without a zero point. */

/* Row r of the left matrix is @n_taps runs of @depth elements, from rows[r] + taps[t]. An integer
 * kernel may read one element past a run of odd length, and multiplies it by 0. */
typedef struct {
  const void *const *rows;
  size_t n_rows;
  const size_t *taps;
  size_t n_taps;
  size_t depth;
  const void *weights;
  /* A hint: memory to prefetch, @ahead_step bytes for every four vectors of weights. */
  uintptr_t ahead;
  size_t ahead_step;
} QsTile;

/* Writes sums[row][column], float or int32. A depthwise kernel has @depth columns, which sum over
 * the taps alone, with weights[tap][column] of the input's type. */
typedef void QsTileFunc(const QsTile *tile, void *sums);

/* Turns a packed panel of 8-bit weights into what the set's integer tile reads: at most one int16
 * for each weight, after rounding @depth up to even. @zero_points: one for each column. */
typedef void QsExpandFunc(const void *panel, bool is_signed, const int16_t *zero_points,
                          size_t n_taps, size_t depth, int16_t *expanded);

/* A packed panel of int8 weights, [depth][@width], and what was taken from the uint8 inputs. */
typedef struct {
  const int8_t *weights;
  size_t width; /* the set's tile_columns */
  int32_t input_zero_point;
} QsStoredPanel;

/* Takes from an integer tile's exact @sums what vpmaddubsw loses, which clamps each two
 * neighbouring products of the stored numbers to int16. */
typedef void QsSaturateFunc(const QsTile *tile, const QsStoredPanel *panel, int32_t *sums);
/* The same for int8 inputs and uint8 weights, paired in the order [channel][pixel]. It is rare, so
 * all sets share it. */
void qs_saturate_swapped(const QsTile *tile, const QsStoredPanel *panel, size_t n_pixels,
                         int32_t *sums);

/* From sums to results. Arrays have an entry for each column. */
typedef struct {
  void *output;
  size_t stride;
  QsNumberType type; /* float sums: float. Integer sums: float, 8-bit, or int32 as they are */
  const float *bias; /* may be NULL for float sums */
  float low, high;   /* of a float output */

  /* Float sums: sum * alpha + bias + residual. */
  float alpha;
  const float *residual; /* laid out like the output, or NULL */

  /* Integer sums: float(sum + integer_bias) * scale + bias. */
  const int32_t *integer_bias;
  const float *scale;
  QsRounding rounding;
} QsEpilogue;

/* A rectangle of sums, and its place in the output. */
typedef struct {
  const void *sums;
  size_t stride;
  size_t row, n_rows;
  size_t column, n_columns;
} QsSums;

typedef void QsFinishFunc(const QsEpilogue *epilogue, const QsSums *sums);

typedef struct {
  const char *name;
  size_t tile_rows, tile_columns;
  QsTileFunc *tile;
  QsExpandFunc *expand; /* these two are for integers */
  QsSaturateFunc *saturate;
  QsTileFunc *depthwise;
  QsFinishFunc *finish;
} QsGemmKernels;

typedef struct {
  const char *name;
  QsGemmKernels float_gemm;
  QsGemmKernels integer_gemm;
  QsWidenFunc *widen;
  QsUnaryFunc *unary;
  QsBinaryFunc *binary;
  QsSelectFunc *select;
  QsSumFunc *sum;
  QsSoftmaxFunc *softmax;
  QsNormalizeFunc *normalize;
  QsRangeFunc *range;
  QsCompareFunc *compare;
  QsQuantizeFunc *quantize;
  QsDequantizeFunc *dequantize;
  QsFromHalfFunc *from_half;
  QsToHalfFunc *to_half;
  QsCombineFunc *integer_add;
  QsCombineFunc *integer_mul;
  QsPoolFunc *max_pool;
  QsPoolFunc *sum_pool;
  QsTransposeFunc *transpose;
} QsKernels;

/* The sets that this CPU can run, from the scalar one up to the fastest; NULL past the last. */
const QsKernels *qs_kernels_available(size_t index);
/* The set that QS_ISA names, or else the fastest. NULL when the named one is not available. */
const QsKernels *qs_kernels_get(void);
