#include "core/diagram/index.h"

#include <math.h>

#define FAN_OUT 8
/* Enough for G_MAXUINT entries. */
#define MAX_LEVELS 12

struct QsIndex {
  GArray *entries;
  guint n_levels; /* level 0 is the entries; each box above holds FAN_OUT of the level below */
  guint counts[MAX_LEVELS];
  QsRect *boxes[MAX_LEVELS];
};

/* Tall entries go apart from short ones, whose boxes they would stretch over the whole graph. */
static int
height_class(const QsRect *rect)
{
  return ilogb(MAX(rect->height, 256.0)) / 2;
}

static int
compare_entries(gconstpointer a, gconstpointer b)
{
  const QsRect *first = &((const QsIndexEntry *)a)->rect;
  const QsRect *second = &((const QsIndexEntry *)b)->rect;

  if (height_class(first) != height_class(second))
    return height_class(first) - height_class(second);
  if (first->y != second->y)
    return first->y < second->y ? -1 : 1;
  return (first->x > second->x) - (first->x < second->x);
}

static QsRect
box_at(const QsIndex *index, guint level, guint position)
{
  return level == 0 ? g_array_index(index->entries, QsIndexEntry, position).rect
                    : index->boxes[level][position];
}

QsIndex *
qs_index_new(GArray *entries)
{
  QsIndex *index = g_new0(QsIndex, 1);

  g_array_sort(entries, compare_entries);
  index->entries = entries;
  index->counts[0] = entries->len;
  for (index->n_levels = 1; index->counts[index->n_levels - 1] > 1; index->n_levels++) {
    guint level = index->n_levels, n_below = index->counts[level - 1];

    index->counts[level] = (n_below - 1) / FAN_OUT + 1;
    index->boxes[level] = g_new0(QsRect, index->counts[level]);
    for (guint i = 0; i < n_below; i++) {
      QsRect *box = &index->boxes[level][i / FAN_OUT];
      QsRect below = box_at(index, level - 1, i);
      *box = i % FAN_OUT == 0 ? below : qs_rect_union(*box, below);
    }
  }
  return index;
}

void
qs_index_free(QsIndex *index)
{
  for (guint level = 1; level < index->n_levels; level++)
    g_free(index->boxes[level]);
  g_array_unref(index->entries);
  g_free(index);
}

gboolean
qs_index_search(const QsIndex *index, QsRect area, QsIndexFunc func, gpointer user_data)
{
  guint level = index->n_levels - 1, position = 0;

  while (level < index->n_levels && position < index->counts[level]) {
    if (qs_rect_touches(box_at(index, level, position), area)) {
      if (level > 0) {
        level--;
        position *= FAN_OUT;
        continue;
      }
      if (func(g_array_index(index->entries, QsIndexEntry, position).id, user_data))
        return TRUE;
    }
    for (position++; position % FAN_OUT == 0 && level + 1 < index->n_levels; level++)
      position /= FAN_OUT;
  }
  return FALSE;
}

static gboolean
append_id(guint id, gpointer ids)
{
  g_array_append_val(ids, id);
  return FALSE;
}

static int
compare_ids(gconstpointer a, gconstpointer b)
{
  guint first = *(const guint *)a, second = *(const guint *)b;
  return (first > second) - (first < second);
}

GArray *
qs_index_list(const QsIndex *index, QsRect area)
{
  GArray *ids = g_array_new(FALSE, FALSE, sizeof(guint));
  guint n_distinct = 0;

  qs_index_search(index, area, append_id, ids);
  g_array_sort(ids, compare_ids);
  for (guint i = 0; i < ids->len; i++)
    if (n_distinct == 0 || g_array_index(ids, guint, i) != g_array_index(ids, guint, i - 1))
      g_array_index(ids, guint, n_distinct++) = g_array_index(ids, guint, i);
  return g_array_set_size(ids, n_distinct);
}
