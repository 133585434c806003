#include "core/samples/audio/log-mel.h"

#include <math.h>

#define TOP_HZ 8000.0
#define LEAST_POWER 1e-10
/* In powers of ten below the loudest. */
#define DYNAMIC_RANGE 8
/* Slaney's scale is linear up to here, and then has 27 mels for each factor of 6.4. */
#define KNEE_HZ 1000.0
#define KNEE_MELS 15.0
#define LOG_PER_MEL (log(6.4) / 27)

typedef struct {
  double re, im;
} Complex;

/* Cooley and Tukey's method, for any factors: a window of 400 is no power of two.
 * @roots: for @count * @stride points. @scratch: room for @count */
static void
transform(const double *in, guint count, guint stride, const Complex *roots, Complex *out,
          Complex *scratch)
{
  guint factor = 2;

  if (count == 1) {
    *out = (Complex){*in};
    return;
  }
  while (count % factor != 0)
    factor++;

  guint part = count / factor;
  for (guint i = 0; i < factor; i++)
    transform(in + (gsize)i * stride, part, stride * factor, roots, scratch + (gsize)i * part, out);
  for (guint k = 0, j = 0; k < count; k++, j = j + 1 < part ? j + 1 : 0) {
    Complex sum = scratch[j];
    for (guint i = 1, turn = k; i < factor; i++, turn += turn + k < count ? k : k - count) {
      Complex x = scratch[i * part + j], root = roots[(gsize)turn * stride];
      sum.re += x.re * root.re - x.im * root.im;
      sum.im += x.re * root.im + x.im * root.re;
    }
    out[k] = sum;
  }
}

/* Returns: (transfer full): in Hz, where each triangle starts, and two more */
static double *
list_corners(guint n_bins)
{
  double *corners = g_new0(double, n_bins + 2);
  double top = KNEE_MELS + log(TOP_HZ / KNEE_HZ) / LOG_PER_MEL;

  for (guint i = 0; i < n_bins + 2; i++) {
    double mels = top * i / (n_bins + 1);
    corners[i] = mels < KNEE_MELS ? mels * KNEE_HZ / KNEE_MELS
                                  : KNEE_HZ * exp(LOG_PER_MEL * (mels - KNEE_MELS));
  }
  return corners;
}

/* The power under a triangle of area 1. */
static double
filter(const QsMelSizes *sizes, const Complex *spectrum, const double corners[3])
{
  guint last = sizes->window / 2;
  double step = (sizes->rate - sizes->rate % 2) / 2.0 / last, sum = 0;

  for (guint k = (guint)ceil(corners[0] / step); k <= last && k * step < corners[2]; k++)
    sum += (spectrum[k].re * spectrum[k].re + spectrum[k].im * spectrum[k].im) *
           MIN((k * step - corners[0]) / (corners[1] - corners[0]),
               (corners[2] - k * step) / (corners[2] - corners[1]));
  return sum * 2 / (corners[2] - corners[0]);
}

/* Frames are centred, and the sound is mirrored at both ends. Returns: FALSE for silence */
static gboolean
cut_frame(const QsMelSizes *sizes, const float *sound, gsize count, guint frame,
          const Complex *roots, double *values)
{
  gint64 last = (gint64)sizes->n_frames * sizes->hop - 1;
  gboolean is_heard = FALSE;

  for (guint i = 0; i < sizes->window; i++) {
    gint64 place = ABS((gint64)frame * sizes->hop + i - sizes->window / 2);
    if (place > last)
      place = 2 * last - place;
    /* Hann's window is a raised cosine. */
    values[i] = place >= 0 && place < (gint64)count ? sound[place] * (1 - roots[i].re) / 2 : 0;
    is_heard |= values[i] != 0;
  }
  return is_heard;
}

void
qs_log_mel(const QsMelSizes *sizes, const float *sound, gsize count, float *result)
{
  guint window = sizes->window;
  g_autofree Complex *roots = g_new0(Complex, 3 * (gsize)window);
  Complex *spectrum = roots + window, *scratch = spectrum + window;
  g_autofree double *values = g_new(double, window);
  g_autofree double *corners = list_corners(sizes->n_bins);
  float loudest = -INFINITY;

  for (guint i = 0; i < window; i++)
    roots[i] = (Complex){cos(2 * G_PI * i / window), -sin(2 * G_PI * i / window)};
  for (guint frame = 0; frame < sizes->n_frames; frame++) {
    gboolean is_heard = cut_frame(sizes, sound, count, frame, roots, values);

    if (is_heard)
      transform(values, window, 1, roots, spectrum, scratch);
    for (gsize bin = 0; bin < sizes->n_bins; bin++) {
      float level =
          (float)log10(fmax(is_heard ? filter(sizes, spectrum, corners + bin) : 0, LEAST_POWER));
      result[bin * sizes->n_frames + frame] = level;
      loudest = MAX(loudest, level);
    }
  }
  for (gsize i = 0; i < (gsize)sizes->n_bins * sizes->n_frames; i++)
    result[i] = (MAX(result[i], loudest - DYNAMIC_RANGE) + 4) / 4;
}
