#include "core/samples/images/tensor-picture.h"

#include <math.h>

#define MAP_WIDTH 600
#define MAP_HEIGHT 200
/* A few outliers would leave all else in one colour. */
#define SHOWN_DEVIATIONS 3
#define N_COLOURS 3
/* Neighbouring classes get hues far apart. */
#define HUE_STEP 2.4

typedef struct {
  double low, high;
} Range;

/* The last axes of a tensor: how many there are of each, and how far apart. */
typedef struct {
  gint64 count[3], step[3];
} Axes;

enum {
  CHANNELS,
  ROWS,
  COLUMNS
};

static Range
find_range(const QsTensor *tensor, double n_deviations)
{
  double low = INFINITY, high = -INFINITY, sum = 0, squares = 0, count = 0;

  for (gsize i = 0; i < tensor->count; i++) {
    double number = qs_tensor_get(tensor, i);
    if (!isfinite(number))
      continue;
    low = MIN(low, number);
    high = MAX(high, number);
    sum += number;
    squares += number * number;
    count++;
  }

  double mean = sum / count, reach = n_deviations * sqrt(fmax(squares / count - mean * mean, 0));
  return (Range){fmax(low, mean - reach), fmin(high, mean + reach)};
}

static double
to_share(double number, Range range)
{
  return fmin(fmax((number - range.low) / (range.high - range.low), 0), 1);
}

/* From dark blue over green to yellow, ever lighter. */
static void
paint_level(guint8 *pixel, double share)
{
  static const double stops[][N_COLOURS] = {
      {30, 20, 70}, {40, 100, 150}, {50, 175, 125}, {250, 230, 60}};
  const gsize last = G_N_ELEMENTS(stops) - 1;
  double place = share * (double)last;
  gsize below = MIN((gsize)place, last - 1);

  for (int i = 0; i < N_COLOURS; i++)
    pixel[i] = (guint8)(stops[below][i] +
                        (place - (double)below) * (stops[below + 1][i] - stops[below][i]));
}

static void
paint_channels(guint8 *pixel, const QsTensor *tensor, gint64 first, const Axes *axes, Range range)
{
  gint64 count = axes->count[CHANNELS], step = axes->step[CHANNELS], best = 0;
  gboolean is_image = count == 1 || count == N_COLOURS;

  for (gint64 i = 1; !is_image && i < count; i++)
    if (qs_tensor_get(tensor, first + i * step) > qs_tensor_get(tensor, first + best * step))
      best = i;
  for (int i = 0; i < N_COLOURS; i++)
    pixel[i] =
        (guint8)(G_MAXUINT8 *
                 (is_image ? to_share(qs_tensor_get(tensor, first + i % count * step), range)
                           : 0.5 + 0.35 * cos((double)best * HUE_STEP + 2 * G_PI * i / N_COLOURS)));
}

static Axes
find_axes(const QsShape *shape, gboolean is_image)
{
  gint64 dims[3];

  for (int i = 0; i < 3; i++)
    dims[i] = shape->rank - 3 + i >= 0 ? shape->dims[shape->rank - 3 + i] : 1;
  if (is_image && dims[2] <= N_COLOURS && dims[0] > N_COLOURS)
    return (Axes){{dims[2], dims[0], dims[1]}, {1, dims[1] * dims[2], dims[2]}};
  return (Axes){{dims[0], dims[1], dims[2]}, {dims[1] * dims[2], dims[2], 1}};
}

static QsImage *
draw(const QsTensor *tensor, Range range, gboolean is_image, gboolean goes_up)
{
  Axes axes = find_axes(&tensor->shape, is_image);
  double zoom = QS_MAX_PICTURE_SIDE / (double)MAX(axes.count[ROWS], axes.count[COLUMNS]);
  QsImage *image = is_image ? qs_image_new((int)ceil((double)axes.count[ROWS] * zoom),
                                           (int)ceil((double)axes.count[COLUMNS] * zoom), N_COLOURS)
                            : qs_image_new(MAP_HEIGHT, MAP_WIDTH, N_COLOURS);
  guint8 *pixel = image->pixels;

  for (gint64 y = 0; y < image->height; y++) {
    gint64 row = (goes_up ? image->height - 1 - y : y) * axes.count[ROWS] / image->height;
    for (gint64 x = 0; x < image->width; x++, pixel += N_COLOURS) {
      gint64 first =
          row * axes.step[ROWS] + x * axes.count[COLUMNS] / image->width * axes.step[COLUMNS];
      if (is_image)
        paint_channels(pixel, tensor, first, &axes, range);
      else
        paint_level(pixel, to_share(qs_tensor_get(tensor, first), range));
    }
  }
  return image;
}

/* Each column reaches from 0 to the extremes of the numbers in it. */
static QsImage *
draw_bars(const QsTensor *tensor, Range all)
{
  double peak = fmax(fmax(-all.low, all.high), 1e-9);
  QsImage *image = qs_image_new(MAP_HEIGHT, MAP_WIDTH, N_COLOURS);

  for (gsize x = 0; x < MAP_WIDTH; x++) {
    Range reached = {0, 0};
    for (gsize i = x * tensor->count / MAP_WIDTH; i * MAP_WIDTH < (x + 1) * tensor->count; i++)
      reached = (Range){fmin(reached.low, qs_tensor_get(tensor, i)),
                        fmax(reached.high, qs_tensor_get(tensor, i))};
    for (gsize y = 0; y < MAP_HEIGHT; y++) {
      double level = peak * (1 - 2.0 * (double)y / MAP_HEIGHT);
      paint_level(image->pixels + N_COLOURS * (y * MAP_WIDTH + x),
                  level >= reached.low && level <= reached.high ? 0.8 : 0);
    }
  }
  return image;
}

QsImage *
qs_picture_of_tensor(const QsTensor *tensor, const QsTensor *like)
{
  gboolean is_image = tensor->shape.rank >= 4;

  if (tensor->count == 0 || tensor->n_bytes == 0)
    return NULL;
  if (!is_image && (tensor->shape.rank == 0 ||
                    (gsize)tensor->shape.dims[tensor->shape.rank - 1] == tensor->count))
    return draw_bars(tensor, find_range(like, INFINITY));
  return draw(tensor, find_range(like, is_image ? INFINITY : SHOWN_DEVIATIONS), is_image, FALSE);
}

QsImage *
qs_picture_of_spectrogram(const QsTensor *tensor)
{
  return draw(tensor, find_range(tensor, INFINITY), FALSE, TRUE);
}

QsImage *
qs_picture_of_waveform(const QsTensor *tensor)
{
  return draw_bars(tensor, find_range(tensor, INFINITY));
}
