/* The colours and words that a diagram is painted with. Plain data, filled in by its user. */
#pragma once

#include "core/diagram/diagram.h"

/* 0xRRGGBB */
typedef guint32 QsColor;

/* @amount: 0 for @from, 1 for @to */
QsColor qs_color_mix(QsColor from, QsColor to, double amount);

typedef struct {
  QsColor background;
  QsColor card;
  QsColor terminal; /* the fill of inputs and outputs */
  QsColor border;
  QsColor text;
  QsColor dim_text;
  QsColor edge;
  QsColor selection;
} QsTheme;

/* Strings are plain text, and may be NULL. */
typedef struct {
  QsColor fill;
  QsColor border;
  QsColor swatch; /* all that is left of it from afar */
  /* From afar it hides the cards that it shares a pixel with, if theirs is lower. */
  guint8 prominence;
  gboolean dashed;
  gboolean has_alert; /* a “!” on its corner, and a tick at the edge of the overview */
  QsColor alert_color;
  const char *badge; /* white, at the top right */
  QsColor badge_color;
  const char *detail; /* at the bottom left */
  QsColor detail_color;
  const char *figures; /* at the bottom right */
  QsColor figures_color;
  gboolean selected;
  gboolean faded; /* it is off the path that is traced */
} QsCardLook;

typedef struct {
  QsDtype dtype;
  gboolean flagged; /* drawn on top, in @color */
  QsColor color;
  const char *marker; /* (nullable) */
} QsNetLook;

typedef struct {
  QsColor color;
  const char *text;
} QsLegendEntry;

typedef struct {
  QsDiagram *diagram;
  QsTheme theme;
  QsCardLook *cards; /* in the diagram's order */
  QsNetLook *nets;
  GArray *legend;        /* of QsLegendEntry */
  GStringChunk *strings; /* for its user's words */
} QsLook;

/* A plain look, which shows what is in the file. Returns: (transfer full) */
QsLook *qs_look_new(QsDiagram *diagram, const QsTheme *theme);
void qs_look_free(QsLook *look);

/* @text: (transfer full). Returns: (transfer none): a copy that lives as long as @look */
const char *qs_look_keep(QsLook *look, char *text);
void qs_look_add_legend(QsLook *look, QsColor color, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsLook, qs_look_free)
