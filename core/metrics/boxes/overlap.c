#include "core/metrics/boxes/overlap.h"

#define SUPPRESSED_ABOVE 0.65
#define MAX_KEPT_OF_CLASS 100
#define MAX_KEPT 1000

static double
area(const QsBox *box)
{
  return (box->right - box->left) * (box->bottom - box->top);
}

double
qs_box_overlap(const QsBox *box, const QsBox *other)
{
  double width = MIN(box->right, other->right) - MAX(box->left, other->left);
  double height = MIN(box->bottom, other->bottom) - MAX(box->top, other->top);

  if (width <= 0 || height <= 0)
    return 0;
  return width * height / (other->is_crowd ? area(box) : area(box) + area(other) - width * height);
}

static int
compare_scores(gconstpointer a, gconstpointer b)
{
  float first = ((const QsBox *)a)->score, second = ((const QsBox *)b)->score;
  return (first < second) - (first > second);
}

static gboolean
has_room(const QsBox *kept, guint count, const QsBox *box, gboolean suppresses)
{
  guint n_alike = 0;

  for (guint i = 0; i < count; i++)
    if (kept[i].category == box->category &&
        (++n_alike == MAX_KEPT_OF_CLASS ||
         (suppresses && qs_box_overlap(box, &kept[i]) > SUPPRESSED_ABOVE)))
      return FALSE;
  return TRUE;
}

void
qs_boxes_keep_best(GArray *boxes, gboolean suppresses)
{
  QsBox *all = (QsBox *)boxes->data;
  guint count = 0;

  g_array_sort(boxes, compare_scores);
  for (guint i = 0; i < boxes->len && count < MAX_KEPT; i++)
    if (has_room(all, count, &all[i], suppresses))
      all[count++] = all[i];
  g_array_set_size(boxes, count);
}
