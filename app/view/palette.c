#include "app/view/palette.h"

static const QsPalette light = {
    .theme =
        {
            .background = 0xffffff,
            .card = 0xffffff,
            .terminal = 0xeff0f5,
            .border = 0xb9b9bc,
            .text = 0x2e3436,
            .dim_text = 0x6c6f72,
            .edge = 0xa5a5a5,
            .selection = 0x3584e4,
        },
    .severities = {0x77767b, 0xc64600, 0xc01c28},
    .conversion = 0xc64600,
    .heat = {0xd3dae3, 0xf5b211, 0xc01c28},
    .families = {0x1c71d8, 0xc88800, 0x26a269, 0x6f8396, 0x9141ac},
    .differences = {0x77767b, 0x9c6e03, 0xc01c28, 0x1b8060},
};

static const QsPalette dark = {
    .theme =
        {
            .background = 0x1e1e1e,
            .card = 0x2e2e2e,
            .terminal = 0x383a42,
            .border = 0x626266,
            .text = 0xf2f2f2,
            .dim_text = 0xacacb0,
            .edge = 0x707074,
            .selection = 0x78aeed,
        },
    .severities = {0xa5a4a9, 0xffa05c, 0xff7b73},
    .conversion = 0xe8742a,
    .heat = {0x4d5663, 0xe5a50a, 0xf6504a},
    .families = {0x62a0ea, 0xf5c211, 0x57e389, 0x93a7ba, 0xc061cb},
    .differences = {0x6b6a70, 0xa87400, 0xd1353f, 0x1f8a68},
};

static QsPalette
complete(gboolean is_dark, gboolean has_high_contrast)
{
  QsPalette palette = is_dark ? dark : light;
  QsTheme *theme = &palette.theme;

  for (QsPrecision precision = 0; precision < QS_N_PRECISIONS; precision++)
    palette.precisions[precision] = qs_precision_info(precision)->colors[is_dark];
  if (has_high_contrast) {
    theme->dim_text = theme->text;
    theme->border = qs_color_mix(theme->border, theme->text, 0.6);
    theme->edge = qs_color_mix(theme->edge, theme->text, 0.7);
  }
  return palette;
}

const QsPalette *
qs_palette_find(gboolean is_dark, gboolean has_high_contrast)
{
  static QsPalette palettes[2][2];
  static gsize are_complete;

  if (g_once_init_enter(&are_complete)) {
    for (int i = 0; i < 4; i++)
      palettes[i / 2][i % 2] = complete(i / 2, i % 2);
    g_once_init_leave(&are_complete, 1);
  }
  return &palettes[is_dark != FALSE][has_high_contrast != FALSE];
}

QsColor
qs_palette_heat(const QsPalette *palette, double amount)
{
  return amount < 0.5 ? qs_color_mix(palette->heat[0], palette->heat[1], 2 * amount)
                      : qs_color_mix(palette->heat[1], palette->heat[2], 2 * amount - 1);
}
