/* A segment tree, walked from the leaves up. Heights only grow, so nothing is pushed down. */
#include "core/diagram/skyline.h"

typedef struct {
  double floor; /* every cell below this node is at least so high */
  double peak;  /* some cell below it is */
} Span;

struct QsSkyline {
  gsize n_leaves;
  Span *spans;
};

QsSkyline *
qs_skyline_new(guint n_cells)
{
  QsSkyline *skyline = g_new(QsSkyline, 1);

  skyline->n_leaves = (gsize)1 << g_bit_storage(n_cells);
  skyline->spans = g_new0(Span, 2 * skyline->n_leaves);
  return skyline;
}

void
qs_skyline_free(QsSkyline *skyline)
{
  g_free(skyline->spans);
  g_free(skyline);
}

static void
cover(Span *span, double height)
{
  span->floor = MAX(span->floor, height);
  span->peak = MAX(span->peak, height);
}

void
qs_skyline_raise(QsSkyline *skyline, guint first, guint last, double height)
{
  Span *spans = skyline->spans;
  gsize left = skyline->n_leaves + first, right = skyline->n_leaves + last;

  for (gsize low = left, end = right + 1; low < end; low /= 2, end /= 2) {
    if (low % 2)
      cover(&spans[low++], height);
    if (end % 2)
      cover(&spans[--end], height);
  }
  for (; left > 0; left /= 2, right /= 2) {
    spans[left].peak = MAX(spans[left].peak, height);
    spans[right].peak = MAX(spans[right].peak, height);
  }
}

double
qs_skyline_highest(const QsSkyline *skyline, guint first, guint last)
{
  const Span *spans = skyline->spans;
  gsize left = skyline->n_leaves + first, right = skyline->n_leaves + last;
  double height = 0;

  for (gsize low = left, end = right + 1; low < end; low = (low + 1) / 2, end /= 2) {
    if (low % 2)
      height = MAX(height, spans[low].peak);
    if (end % 2)
      height = MAX(height, spans[end - 1].peak);
  }
  for (; left > 0; left /= 2, right /= 2) {
    height = MAX(height, spans[left].floor);
    height = MAX(height, spans[right].floor);
  }
  return height;
}
