/* Heights over a row of cells, all 0 at first. Both operations take logarithmic time. */
#pragma once

#include <glib.h>

typedef struct QsSkyline QsSkyline;

/* Returns: (transfer full) */
QsSkyline *qs_skyline_new(guint n_cells);
void qs_skyline_free(QsSkyline *skyline);

/* Ranges include both ends. Cells that are higher already stay as they are. */
void qs_skyline_raise(QsSkyline *skyline, guint first, guint last, double height);
double qs_skyline_highest(const QsSkyline *skyline, guint first, guint last);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsSkyline, qs_skyline_free)
