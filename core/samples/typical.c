/* Chooses the sample that stands for all where only one is timed. */
#include "core/samples/samples-private.h"

/* How many are weighed, if their source can do that quickly or if they must be read. */
#define MAX_WEIGHED 255
#define MAX_READ 15

typedef struct {
  gint64 size;
  guint index;
} Weighed;

static gboolean
may_differ(const QsSamples *samples)
{
  if (samples->source->weigh)
    return TRUE;
  for (guint i = 0; samples->sets->len > 1 && i < samples->feeds->len; i++) {
    const QsShape *shape = &qs_samples_feed(samples, i)->type.shape;
    if (shape->rank < 0 || qs_shape_count_range(shape, shape->rank > 1, shape->rank) < 0)
      return TRUE;
  }
  return FALSE;
}

/* One that cannot be read weighs nothing; its error comes when it is used. */
static gint64
weigh(const QsSamples *samples, guint index)
{
  if (samples->source->weigh)
    return samples->source->weigh(samples, qs_samples_original_index(samples, index));

  g_autoptr(GPtrArray) feeds = qs_samples_read_one(samples, index, NULL);
  gint64 size = 0;
  for (guint i = 0; feeds && i < feeds->len; i++)
    size += (gint64)((const QsTensor *)feeds->pdata[i])->count;
  return size;
}

static int
compare_sizes(gconstpointer a, gconstpointer b)
{
  gint64 first = ((const Weighed *)a)->size, second = ((const Weighed *)b)->size;
  return (first > second) - (first < second);
}

static guint
find_median(const QsSamples *samples)
{
  guint count = qs_samples_count(samples);
  guint n_weighed = MIN(count, samples->source->weigh ? MAX_WEIGHED : MAX_READ);
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Weighed));

  for (guint i = 0; i < n_weighed; i++) {
    guint index = (guint)((guint64)i * count / n_weighed);
    g_array_append_vals(all, &(Weighed){weigh(samples, index), index}, 1);
  }
  /* The sort is stable, so of equal samples this is the first. */
  g_array_sort(all, compare_sizes);

  const Weighed *median = &g_array_index(all, Weighed, n_weighed / 2);
  while (median > (const Weighed *)all->data && median[-1].size == median->size)
    median--;
  return median->index;
}

static guint
find_typical(const QsSamples *samples)
{
  if (!may_differ(samples))
    return 0;

  g_autoptr(QsSamples) prefills = qs_samples_of_kind(samples, QS_SAMPLE_PREFILL);
  if (!prefills)
    return find_median(samples);

  guint original = qs_samples_original_index(prefills, find_median(prefills)), index = 0;
  while (qs_samples_original_index(samples, index) != original)
    index++;
  return index;
}

GPtrArray *
qs_samples_read_typical(const QsSamples *samples, GError **error)
{
  return qs_samples_read_one(samples, find_typical(samples), error);
}

void
qs_samples_put_typical_first(const QsSamples *samples, guint *indices, guint count)
{
  g_autoptr(QsSamples) some = qs_samples_subset(samples, indices, count);
  guint place = find_typical(some), typical = indices[place];

  indices[place] = indices[0];
  indices[0] = typical;
}
