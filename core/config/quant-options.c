#include "core/config/quant-options.h"

#include "core/graph/job.h"

#include <glib/gi18n-lib.h>

G_STATIC_ASSERT(sizeof(QsSwitch) == sizeof(int));

static const char *const switches[] = {"false", "true", NULL};
static const char *const methods[] = {"minmax", "percentile", "entropy", "mse", NULL};
static const char *const block_sizes[] = {"16", "32", "64", "128", "256", NULL};

#define FIELD(name) G_STRUCT_OFFSET(QsQuantOptions, name)

const QsQuantOption qs_quant_option_table[] = {
    {"method", "calibration", "method", N_("How calibration chooses a range"),
     "minmax|percentile|entropy|mse", FIELD(method), methods},
    {"percentile", "calibration", "percentile", N_("The share of values that a range holds"),
     "PERCENT", FIELD(percentile), NULL, 50, 100},
    {"per_channel", "quantizer", "per-channel", N_("Give weights a scale per channel"), "on|off",
     FIELD(per_channel), switches},
    {"bias_correction", "quantizer", "bias-correction", N_("Move the mean error into the bias"),
     "on|off", FIELD(bias_correction), switches},
    {"equalization", "quantizer", "equalization", N_("Even out weight ranges across layers"),
     "on|off", FIELD(equalization), switches},
    {"smoothing", "quantizer", "smoothing", N_("Move outliers into the weights (SmoothQuant)"),
     "ALPHA|on|off", FIELD(smoothing), NULL, 0, 1, 0.5},
    {"block_size", "quantizer", "block-size",
     N_("The weights that share a scale in int4 and int8-weights"), "16|32|64|128|256",
     FIELD(block_size), block_sizes},
    {NULL},
};

static double
get(const QsQuantOption *option, const QsQuantOptions *options)
{
  return option->choices ? G_STRUCT_MEMBER(int, options, option->offset)
                         : G_STRUCT_MEMBER(double, options, option->offset);
}

static void
set(const QsQuantOption *option, QsQuantOptions *options, double value)
{
  if (option->choices)
    G_STRUCT_MEMBER(int, options, option->offset) = (int)value;
  else
    G_STRUCT_MEMBER(double, options, option->offset) = value;
}

static QsSwitch
parse_switch(const char *word)
{
  if (g_strv_contains((const char *const[]){"true", "on", "yes", NULL}, word))
    return QS_SWITCH_ON;
  if (g_strv_contains((const char *const[]){"false", "off", "no", NULL}, word))
    return QS_SWITCH_OFF;
  return QS_SWITCH_UNSET;
}

/* Returns: 0 if @word is no value of @option */
static double
parse_value(const QsQuantOption *option, const char *word)
{
  if (option->choices == switches)
    return parse_switch(word);
  if (option->choices) {
    for (guint i = 0; option->choices[i]; i++)
      if (g_str_equal(word, option->choices[i]))
        return i + 1;
    return option->choices == methods && g_str_equal(word, "min-max") ? QS_METHOD_MINMAX : 0;
  }
  if (option->when_on != 0 && parse_switch(word) != QS_SWITCH_UNSET)
    return parse_switch(word) == QS_SWITCH_ON ? option->when_on : -1;

  char *end = NULL;
  double number = g_ascii_strtod(word, &end);
  return *end == '\0' && number > option->above && number <= option->up_to ? number : 0;
}

gboolean
qs_quant_option_parse(const QsQuantOption *option, const char *text, QsQuantOptions *options,
                      GError **error)
{
  g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
  double value = parse_value(option, g_strdelimit(word, ",", '.'));

  if (value != 0) {
    set(option, options, value);
  } else if (option->choices) {
    g_autofree char *all = g_strjoinv(", ", (char **)option->choices);
    qs_set_error(error, QS_ERROR_CONFIG, _("“%s” takes one of %s, not “%s”."), option->key, all,
                 text);
  } else {
    qs_set_error(error, QS_ERROR_CONFIG,
                 option->when_on != 0
                     ? _("“%s” takes on, off, or a number above %g and up to %g, not “%s”.")
                     : _("“%s” takes a number above %g and up to %g, not “%s”."),
                 option->key, option->above, option->up_to, text);
  }
  return value != 0;
}

char *
qs_quant_option_format(const QsQuantOption *option, const QsQuantOptions *options)
{
  double value = get(option, options);
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (value == 0)
    return NULL;
  if (option->choices)
    return g_strdup(option->choices[(int)value - 1]);
  if (value < 0)
    return g_strdup("off");
  if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL) != value)
    g_ascii_dtostr(text, sizeof text, value);
  return g_strdup(text);
}

void
qs_quant_options_merge(QsQuantOptions *options, const QsQuantOptions *overrides)
{
  QS_FOR_EACH_QUANT_OPTION (option)
    if (get(option, overrides) != 0)
      set(option, options, get(option, overrides));
}

gboolean
qs_quant_options_equal(const QsQuantOptions *a, const QsQuantOptions *b)
{
  QS_FOR_EACH_QUANT_OPTION (option)
    if (get(option, a) != get(option, b))
      return FALSE;
  return TRUE;
}

gboolean
qs_quant_options_are_unset(const QsQuantOptions *options)
{
  return qs_quant_options_equal(options, &(QsQuantOptions){0});
}
