/* What a profile says beyond times and one SQNR: its metrics, its outputs, a decoder's steps. */
#pragma once

#include <gtk/gtk.h>

#include "core/analysis/profile/profile.h"

/* Replaces the rows of @grid, and hides it if there are none. */
void qs_fill_score_rows(GtkGrid *grid, const QsProfile *profile);
