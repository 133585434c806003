#include "core/metrics/metric.h"

#include <glib/gi18n-lib.h>
#include <math.h>

const QsMetric *const qs_metrics[] = {
    &qs_metric_sqnr,
    &qs_metric_agreement,
    &qs_metric_drop,
    NULL,
};

gboolean
qs_metric_takes_budget(const QsMetric *metric, double budget)
{
  return isfinite(budget) && budget >= metric->budget.least && budget <= metric->budget.most;
}

char *
qs_metric_word(const QsMetric *metric, const char *wording, double value, const char *reference)
{
  if (!isfinite(value))
    return g_strdup(isnan(value) ? "-" : value == metric->to_value(0) ? _("exact") : _("overflow"));

  /* Not “-0.0”. */
  gboolean is_zero = fabs(value) * pow(10, metric->n_decimals) < 0.5;
  g_autofree char *number = g_strdup_printf("%.*f", metric->n_decimals, is_zero ? 0 : value);
  GString *text = g_string_new(_(wording));
  g_string_replace(text, "{number}", number, 1);
  g_string_replace(text, "{reference}", reference ? reference : _("the source model"), 1);
  return g_string_free(text, FALSE);
}
