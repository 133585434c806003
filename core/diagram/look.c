#include "core/diagram/look.h"

#include <math.h>

QsColor
qs_color_mix(QsColor from, QsColor to, double amount)
{
  QsColor mixed = 0;

  for (int shift = 0; shift < 24; shift += 8) {
    double start = (from >> shift) & 0xff, end = (to >> shift) & 0xff;
    mixed |= (QsColor)lround(start + (end - start) * CLAMP(amount, 0, 1)) << shift;
  }
  return mixed;
}

QsLook *
qs_look_new(QsDiagram *diagram, const QsTheme *theme)
{
  QsLook *look = g_new(QsLook, 1);

  look->diagram = qs_diagram_ref(diagram);
  look->theme = *theme;
  look->cards = g_new(QsCardLook, diagram->cards->len);
  look->nets = g_new(QsNetLook, diagram->nets->len);
  look->legend = g_array_new(FALSE, FALSE, sizeof(QsLegendEntry));
  look->strings = g_string_chunk_new(4096);
  for (guint i = 0; i < diagram->cards->len; i++) {
    const QsCard *card = qs_diagram_card(diagram, i);

    look->cards[i] = (QsCardLook){
        .fill = card->node == QS_NO_HANDLE ? theme->terminal : theme->card,
        .border = card->kind == QS_CARD_NODE || card->kind == QS_CARD_SCOPE
                      ? theme->border
                      : qs_color_mix(theme->border, theme->background, 0.4),
        .swatch = theme->border,
        .detail = card->detail,
        .detail_color = theme->dim_text,
        .figures_color = theme->dim_text,
    };
  }
  for (guint i = 0; i < diagram->nets->len; i++)
    look->nets[i] = (QsNetLook){.dtype = qs_diagram_net(diagram, i)->dtype, .color = theme->edge};
  return look;
}

void
qs_look_free(QsLook *look)
{
  qs_diagram_unref(look->diagram);
  g_free(look->cards);
  g_free(look->nets);
  g_array_unref(look->legend);
  g_string_chunk_free(look->strings);
  g_free(look);
}

const char *
qs_look_keep(QsLook *look, char *text)
{
  g_autofree char *owned = text;
  return g_string_chunk_insert_const(look->strings, owned);
}

void
qs_look_add_legend(QsLook *look, QsColor color, const char *text)
{
  QsLegendEntry entry = {color, g_string_chunk_insert_const(look->strings, text)};
  g_array_append_val(look->legend, entry);
}
