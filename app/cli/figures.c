#include "app/cli/figures.h"

#include <glib/gi18n.h>
#include <math.h>

char *
qs_format_samples(guint count)
{
  return g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "%u sample", "%u samples", count), count);
}

char *
qs_format_layers(const QsLayerCounts *layers)
{
  const struct {
    guint count;
    QsPrecision precision;
  } parts[] = {{layers->n_int8, QS_PRECISION_INT8},
               {layers->n_dynamic, QS_PRECISION_DYNAMIC},
               {layers->n_fp16, QS_PRECISION_FP16},
               {layers->n_fp32, QS_PRECISION_FP32}};
  GString *text = g_string_new(NULL);

  for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
    if (parts[i].count > 0)
      g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", parts[i].count,
                             qs_precision_name(parts[i].precision));
  return g_string_free(text, FALSE);
}

double
qs_without_signed_zero(double number, int n_decimals)
{
  return fabs(number) * pow(10, n_decimals) < 0.5 ? 0 : number;
}
