/* Operators that read a channels-last image between its pixels, at places that the run supplies. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/functions.h"

#include <math.h>

/* Enough for a cubic filter in three dimensions. */
#define MAX_NEIGHBOURS 64
/* Keeps a coordinate within the integers, whatever the data. */
#define MAX_COORDINATE 0x1p30f
/* Samples along one side of a RoiAlign's bin. */
#define MAX_BIN_SAMPLES 1024

/* The pixels around a place. */
typedef struct {
  gsize count;
  gsize pixels[MAX_NEIGHBOURS];
  float weights[MAX_NEIGHBOURS];
} Neighbours;

typedef struct {
  gsize position;
  float weight;
} Tap;

static void
start_neighbours(Neighbours *neighbours, gsize image)
{
  neighbours->count = 1;
  neighbours->pixels[0] = image;
  neighbours->weights[0] = 1;
}

/* Takes in the next axis, of @length pixels. */
static void
spread_neighbours(Neighbours *neighbours, gsize length, const Tap *taps, gsize n_taps)
{
  for (gsize i = neighbours->count; i-- > 0;)
    for (gsize t = n_taps; t-- > 0;) {
      neighbours->pixels[i * n_taps + t] = neighbours->pixels[i] * length + taps[t].position;
      neighbours->weights[i * n_taps + t] = neighbours->weights[i] * taps[t].weight;
    }
  neighbours->count *= n_taps;
}

/* Adds the weighted neighbours to the pixel @y, or else keeps the largest of them all. */
static void
collect(const QsOperand *image, const Neighbours *neighbours, gboolean adds, float *y)
{
  gsize n_channels = (gsize)image->shape.dims[1];

  for (gsize i = 0; i < neighbours->count; i++) {
    const float *x = (const float *)image->data + neighbours->pixels[i] * n_channels;
    float weight = neighbours->weights[i];
    if (adds)
      for (gsize c = 0; c < n_channels; c++)
        y[c] += weight * x[c];
    else
      for (gsize c = 0; c < n_channels; c++)
        y[c] = MAX(y[c], weight * x[c]);
  }
}

enum {
  ZEROS,
  BORDER,
  REFLECTION
};

typedef struct {
  int n_taps; /* along each axis */
  int padding;
  gboolean aligns_corners;
} Grid;

/* Returns: -1 where the padding is 0 */
static gint64
pad_position(const Grid *grid, gint64 position, gint64 length)
{
  if (position >= 0 && position < length)
    return position;
  if (grid->padding == ZEROS)
    return -1;
  if (grid->padding == BORDER || length == 1)
    return position < 0 ? 0 : length - 1;

  /* The mirror stands on the outer pixel's centre, or else on its edge. */
  gint64 period = 2 * (length - grid->aligns_corners);
  gint64 phase = (position % period + period) % period;
  return phase < length ? phase : period - phase - !grid->aligns_corners;
}

static gsize
find_grid_taps(const Grid *grid, float coordinate, gint64 length, Tap *taps)
{
  float x = grid->aligns_corners ? (coordinate + 1) / 2 * (float)(length - 1)
                                 : ((coordinate + 1) * (float)length - 1) / 2;
  gsize count = 0;

  x = fminf(fmaxf(x, -MAX_COORDINATE), MAX_COORDINATE);
  gint64 first = grid->n_taps == 1 ? lrintf(x) : (gint64)floorf(x) + 1 - grid->n_taps / 2;
  for (gint64 i = first; i < first + grid->n_taps; i++) {
    gint64 position = pad_position(grid, i, length);
    double distance = fabs((double)i - x);
    double weight = grid->n_taps == 4 ? qs_cubic_weight(distance, -0.75) : 1 - distance;
    if (position >= 0)
      taps[count++] = (Tap){(gsize)position, grid->n_taps == 1 ? 1 : (float)weight};
  }
  return count;
}

static void
sample_grid(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const QsShape *shape = &op->in[0]->shape;
  gsize n_channels = (gsize)shape->dims[1], n_axes = (gsize)shape->rank - 2;
  gsize per_image = qs_operand_count(op->out[0], 2, shape->rank);
  Neighbours neighbours;
  Tap taps[4];

  for (gsize pixel = begin; pixel < end; pixel++) {
    /* A grid lists the last axis first. */
    const float *coordinate = (const float *)op->in[1]->data + (pixel + 1) * n_axes;
    float *y = (float *)op->out[0]->data + pixel * n_channels;
    start_neighbours(&neighbours, pixel / per_image);
    for (int axis = 2; axis < shape->rank; axis++)
      spread_neighbours(&neighbours, (gsize)shape->dims[axis], taps,
                        find_grid_taps(op->state, *--coordinate, shape->dims[axis], taps));
    collect(op->in[0], &neighbours, TRUE, memset(y, 0, n_channels * sizeof *y));
  }
}

static void
run_grid_sample(QsOp *op)
{
  qs_op_run_rows(op, (gsize)op->out[0]->shape.dims[1], sample_grid);
}

static gboolean
bind_grid_sample(QsOp *op)
{
  static const int taps_of_mode[] = {2, 2, 1, 4, 4};
  Grid *grid = qs_op_start(op, "grid_sample", run_grid_sample, sizeof *grid);
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  int mode = qs_op_get_choice(op, "mode", "linear bilinear nearest cubic bicubic");

  if (mode < 0)
    return FALSE;
  *grid =
      (Grid){taps_of_mode[mode], qs_op_get_choice(op, "padding_mode", "zeros border reflection"),
             qs_node_get_int(op->node, "align_corners", 0) != 0};
  if (grid->padding < 0)
    return FALSE;
  if (x->rank < 3 || y->rank != x->rank || op->in[0]->count == 0 || x->dims[0] != y->dims[0] ||
      x->dims[1] != y->dims[1] ||
      op->in[1]->count != op->out[0]->count / (gsize)y->dims[1] * (gsize)(x->rank - 2))
    return qs_op_invalid(op);
  return pow(grid->n_taps, x->rank - 2) <= MAX_NEIGHBOURS ||
         qs_op_unsupported(op, _("it has too many spatial dimensions"));
}

typedef struct {
  gboolean averages, is_half_pixel;
  float scale;
  gint64 n_samples; /* along a bin's side; 0 for about one in each pixel */
} Roi;

/* A bin of a region, along one axis. */
typedef struct {
  float start, size;
  gint64 n_samples;
} Bin;

static Bin
find_bin(const Roi *roi, float low, float high, gsize index, gsize n_bins)
{
  float offset = roi->is_half_pixel ? 0.5f : 0, start = low * roi->scale - offset;
  float extent = high * roi->scale - offset - start;
  float size = (roi->is_half_pixel ? extent : fmaxf(extent, 1)) / (float)n_bins;
  float n_samples = roi->n_samples > 0 ? (float)roi->n_samples : ceilf(size);

  return (Bin){start + (float)index * size, size,
               (gint64)fminf(fmaxf(n_samples, 0), MAX_BIN_SAMPLES + 1)};
}

/* A sample well outside the image has no weight. */
static void
add_bin_axis(Neighbours *neighbours, const Bin *bin, gint64 sample, gsize length)
{
  float x = bin->start + ((float)sample + 0.5f) * bin->size / (float)bin->n_samples;
  float share = x >= -1 && x <= (float)length ? 1 : 0;
  double inside = fmin(fmax(x, 0), (double)(length - 1));
  gsize low = (gsize)inside;
  float fraction = (float)(inside - (double)low);
  Tap taps[] = {{low, share * (1 - fraction)}, {MIN(low + 1, length - 1), share * fraction}};

  spread_neighbours(neighbours, length, taps, 2);
}

static void
align_bins(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Roi *roi = op->state;
  const gint64 *image = op->in[0]->shape.dims, *result = op->out[0]->shape.dims;
  gsize n_channels = (gsize)result[1], height = (gsize)result[2], width = (gsize)result[3];
  Neighbours neighbours;

  for (gsize pixel = begin; pixel < end; pixel++) {
    gsize region = pixel / width / height;
    const float *box = (const float *)op->in[1]->data + 4 * region;
    Bin across = find_bin(roi, box[0], box[2], pixel % width, width);
    Bin down = find_bin(roi, box[1], box[3], pixel / width % height, height);
    gint64 n_samples = down.n_samples * across.n_samples;
    float *y = (float *)op->out[0]->data + pixel * n_channels;

    for (gsize c = 0; c < n_channels; c++)
      y[c] = roi->averages || n_samples == 0 ? 0 : -INFINITY;
    for (gint64 i = 0; i < n_samples; i++) {
      start_neighbours(&neighbours, (gsize)((const gint64 *)op->in[2]->data)[region]);
      add_bin_axis(&neighbours, &down, i / across.n_samples, (gsize)image[2]);
      add_bin_axis(&neighbours, &across, i % across.n_samples, (gsize)image[3]);
      collect(op->in[0], &neighbours, roi->averages, y);
    }
    if (roi->averages && n_samples > 0)
      op->kernels->binary(QS_BINARY_DIV, y, 1, &(float){(float)n_samples}, 0, y, n_channels);
  }
}

static void
run_roi_align(QsOp *op)
{
  const gint64 *images = op->in[2]->data, *dims = op->out[0]->shape.dims;
  const float *box = op->in[1]->data;

  for (gsize i = 0; i < op->in[2]->count; i++, box += 4) {
    if (images[i] < 0 || images[i] >= op->in[0]->shape.dims[0])
      op->fault = _("an index is out of range");
    for (int k = 0; k < 2; k++)
      if (find_bin(op->state, box[k], box[k + 2], 0, (gsize)dims[3 - k]).n_samples >
          MAX_BIN_SAMPLES)
        op->fault = _("a region is far too large");
  }
  if (!op->fault)
    qs_op_run_rows(op, (gsize)op->out[0]->shape.dims[1], align_bins);
}

static gboolean
bind_roi_align(QsOp *op)
{
  Roi *roi = qs_op_start(op, "roi_align", run_roi_align, sizeof *roi);
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  int mode = qs_op_get_choice(op, "mode", "avg max");
  int coordinates = mode < 0 ? -1
                             : qs_op_get_choice(op, "coordinate_transformation_mode",
                                                "half_pixel output_half_pixel");

  if (coordinates < 0)
    return FALSE;
  *roi = (Roi){mode == 0, coordinates == 0 && qs_node_opset(op->node) >= 16,
               qs_node_get_float(op->node, "spatial_scale", 1),
               qs_node_get_int(op->node, "sampling_ratio", 0)};
  return (x->rank == 4 && y->rank == 4 && op->in[0]->count > 0 && x->dims[1] == y->dims[1] &&
          qs_shape_equal(&op->in[1]->shape, &QS_SHAPE(y->dims[0], 4)) &&
          op->in[2]->count == (gsize)y->dims[0]) ||
         qs_op_invalid(op);
}

const QsOperator qs_sampling_operators[] = {
    {"GridSample", bind_grid_sample, "f^ f > f", QS_LAYOUT_IMAGE},
    {"RoiAlign", bind_roi_align, "f^ f i > f", QS_LAYOUT_IMAGE},
    {NULL},
};
