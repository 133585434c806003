#include "core/metrics/boxes/box-noise.h"

#include <math.h>

/* Below it, a box weighs too little to be worth reading. */
#define LEAST_FELT_SCORE 0.01f
/* The mAP's overlaps span 0.5 and the scores 1, so a side's error counts twice a score's. */
#define SIDE_WEIGHT 4

/* From 0 to 1: a box that is far off is lost just once. */
static double
measure_shift(const QsBox *expected, const QsBox *actual)
{
  double width = MAX(expected->right - expected->left, 1),
         height = MAX(expected->bottom - expected->top, 1);
  double across = hypot(actual->left - expected->left, actual->right - expected->right) / width;
  double down = hypot(actual->top - expected->top, actual->bottom - expected->bottom) / height;
  double shift = SIDE_WEIGHT * (across * across + down * down);

  return isfinite(shift) ? shift / (1 + shift) : 1;
}

static double
square(double number)
{
  return number * number;
}

/* Before suppression, which one rounding can turn, each box stays in its place. */
static double
compare_in_place(const QsBoxReader *expected, const QsBoxReader *actual, gint64 index)
{
  QsBox wanted, got;
  gboolean is_wanted = qs_box_reader_rate(expected, index, LEAST_FELT_SCORE, &wanted);
  double noise = 0;

  if (qs_box_reader_rate(actual, index, LEAST_FELT_SCORE, &got) &&
      !(is_wanted && got.category == wanted.category))
    noise += square(got.score - qs_box_reader_score(expected, index, got.category));
  if (!is_wanted)
    return noise;
  qs_box_reader_place(expected, index, &wanted);
  qs_box_reader_place(actual, index, &got);
  return noise + square(qs_box_reader_score(actual, index, wanted.category) - wanted.score) +
         square(wanted.score) * measure_shift(&wanted, &got);
}

/* Takes the one of @found that is nearest to @wanted out of it, unless none at all is nearer. */
static double
compare_with_nearest(const QsBox *wanted, GArray *found)
{
  double noise = square(wanted->score);
  guint nearest = G_MAXUINT;

  for (guint i = 0; i < found->len; i++) {
    const QsBox *box = &g_array_index(found, QsBox, i);
    if (box->category != wanted->category)
      continue;
    double distance =
        square(box->score - wanted->score) + square(wanted->score) * measure_shift(wanted, box);
    if (distance < noise) {
      noise = distance;
      nearest = i;
    }
  }
  if (nearest != G_MAXUINT)
    g_array_remove_index_fast(found, nearest);
  return noise;
}

double
qs_box_noise(const QsBoxReader *expected, const QsBoxReader *actual)
{
  double noise = 0;

  if (expected->layout.needs_suppression && expected->n_boxes == actual->n_boxes) {
    for (gint64 i = 0; i < expected->n_boxes; i++)
      noise += compare_in_place(expected, actual, i);
    return noise;
  }

  g_autoptr(GArray) wanted = qs_box_reader_detect(expected, LEAST_FELT_SCORE);
  g_autoptr(GArray) found = qs_box_reader_detect(actual, LEAST_FELT_SCORE);
  for (guint i = 0; i < wanted->len; i++)
    noise += compare_with_nearest(&g_array_index(wanted, QsBox, i), found);
  for (guint i = 0; i < found->len; i++)
    noise += square(g_array_index(found, QsBox, i).score);
  return noise;
}
