/* The colours of what we draw ourselves. Those of ordinary widgets are in data/style.css. */
#pragma once

#include "core/diagram/look.h"
#include "core/graph/config.h"
#include "core/graph/finding.h"

typedef struct {
  QsTheme theme;
  QsColor precisions[QS_PRECISION_INT8 + 1]; /* dark enough for white text */
  QsColor severities[QS_SEVERITY_ERROR + 1];
  QsColor conversion;
  QsColor heat[3]; /* from harmless to worst */
} QsPalette;

/* The light or the dark one, as the desktop is now. Returns: (transfer none) */
const QsPalette *qs_palette_get(void);

/* @amount: from 0 to 1 */
QsColor qs_palette_heat(const QsPalette *palette, double amount);
