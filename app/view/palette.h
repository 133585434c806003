/* The colours of what we draw ourselves. Those of ordinary widgets are in data/style.css. */
#pragma once

#include "core/analysis/comparison.h"
#include "core/config/config.h"
#include "core/diagram/look.h"
#include "core/graph/finding.h"

/* Of operators. */
typedef enum {
  QS_FAMILY_PRODUCT,
  QS_FAMILY_ACTIVATION,
  QS_FAMILY_REDUCTION,
  QS_FAMILY_MOVEMENT,
  QS_FAMILY_CONVERSION,
  QS_N_FAMILIES,
} QsFamily;

typedef struct {
  QsTheme theme;
  QsColor precisions[QS_N_PRECISIONS]; /* from their table */
  QsColor severities[QS_SEVERITY_ERROR + 1];
  QsColor conversion;
  QsColor heat[3]; /* from harmless to worst */
  QsColor families[QS_N_FAMILIES];
  QsColor differences[QS_N_DIFFERENCES]; /* dark enough for white text */
} QsPalette;

/* Returns: (transfer none) */
const QsPalette *qs_palette_find(gboolean is_dark, gboolean has_high_contrast);

/* @amount: from 0 to 1 */
QsColor qs_palette_heat(const QsPalette *palette, double amount);
