#include "core/metrics/metric.h"

#include <glib/gi18n-lib.h>
#include <math.h>

const QsMetric *const qs_metrics[] = {
    &qs_metric_sqnr,       &qs_metric_agreement,
    &qs_metric_drop,       &qs_metric_cosine,
    &qs_metric_kl,         &qs_metric_perplexity_rise,
    &qs_metric_generation, &qs_metric_map_drop,
    &qs_metric_command,    NULL,
};

G_STATIC_ASSERT(G_N_ELEMENTS(qs_metrics) - 1 <= QS_MAX_METRICS);

const QsMetric *
qs_metric_find(const char *name, GError **error)
{
  const char *names[G_N_ELEMENTS(qs_metrics)] = {NULL};

  for (guint i = 0; qs_metrics[i]; i++) {
    if (g_str_equal(qs_metrics[i]->name, name))
      return qs_metrics[i];
    names[i] = qs_metrics[i]->name;
  }

  g_autofree char *all = g_strjoinv(", ", (char **)names);
  return QS_FAIL_NULL(error, QS_ERROR_CONFIG, _("“%s” is not a metric. The choices are: %s."), name,
                      all);
}

gboolean
qs_metric_takes_budget(const QsMetric *metric, double budget)
{
  return isfinite(budget) && budget >= metric->budget.least && budget <= metric->budget.most;
}

gboolean
qs_metric_parse_budget(const QsMetric *metric, const char *text, double *budget)
{
  char *end;

  *budget = g_ascii_strtod(text, &end);
  if (end == text)
    return FALSE;
  end += strspn(end, " ");
  return (!*end || g_strcmp0(end, metric->symbol) == 0) && qs_metric_takes_budget(metric, *budget);
}

/* A budget is shown as it was given. */
static int
count_decimals(const QsMetric *metric, const char *wording, double value)
{
  const int most_added = 4;
  int count = metric->n_decimals;

  while (wording == metric->as_budget && count < metric->n_decimals + most_added &&
         fabs(remainder(value * pow(10, count), 1)) > 1e-6)
    count++;
  return count;
}

static char *
fill_in(const QsMetric *metric, const char *wording, double value, double error,
        const char *reference)
{
  if (!isfinite(value))
    return g_strdup(isnan(value) ? "-" : value == metric->to_value(0) ? _("exact") : _("overflow"));

  int n_decimals = count_decimals(metric, wording, value);
  double least = 0.5 * pow(10, -n_decimals);
  g_autoptr(GString) number = g_string_new(NULL);
  /* Not “-0.0”. */
  g_string_printf(number, "%.*f", n_decimals, fabs(value) < least ? 0 : value);
  if (isfinite(error) && error >= least)
    g_string_append_printf(number, " ± %.*f", n_decimals, error);

  GString *text = g_string_new(_(wording));
  g_string_replace(text, "{number}", number->str, 1);
  g_string_replace(text, "{reference}", reference ? reference : _("the source model"), 1);
  return g_string_free(text, FALSE);
}

char *
qs_metric_word(const QsMetric *metric, const char *wording, double value, const char *reference)
{
  return fill_in(metric, wording, value, NAN, reference);
}

char *
qs_metric_word_with_error(const QsMetric *metric, const char *wording, double value, double error)
{
  return fill_in(metric, wording, value, error, NULL);
}
