/* Finds the rectangles that touch an area: a packed R-tree, unchanged once built. */
#pragma once

#include "core/diagram/rect.h"

typedef struct QsIndex QsIndex;

typedef struct {
  QsRect rect;
  guint id; /* several entries may share one */
} QsIndexEntry;

/* @entries: (transfer full): of QsIndexEntry. Returns: (transfer full) */
QsIndex *qs_index_new(GArray *entries);
void qs_index_free(QsIndex *index);

/* Returns TRUE to end the search. */
typedef gboolean (*QsIndexFunc)(guint id, gpointer user_data);

/* Calls @func for each entry that touches @area. Returns: whether @func ended the search */
gboolean qs_index_search(const QsIndex *index, QsRect area, QsIndexFunc func, gpointer user_data);

/* Returns: (transfer full): of guint: the ids that touch @area, ascending and each once */
GArray *qs_index_list(const QsIndex *index, QsRect area);
