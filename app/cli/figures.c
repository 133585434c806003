#include "app/cli/figures.h"

#include <glib/gi18n.h>
#include <math.h>

char *
qs_format_samples(guint count)
{
  return g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "%u sample", "%u samples", count), count);
}

double
qs_without_signed_zero(double number, int n_decimals)
{
  return fabs(number) * pow(10, n_decimals) < 0.5 ? 0 : number;
}
