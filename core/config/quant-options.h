/* How a node is quantized. Zero is “not set” in every field; the quantizer decides what that means.
 * A new option takes a field here and a row in quant-options.c, which gives it a key in the config
 * and a flag on the command line. */
#pragma once

#include <glib.h>

typedef enum {
  QS_SWITCH_UNSET,
  QS_SWITCH_OFF,
  QS_SWITCH_ON,
} QsSwitch;

typedef enum {
  QS_METHOD_UNSET,
  QS_METHOD_MINMAX,
  QS_METHOD_PERCENTILE,
  QS_METHOD_ENTROPY,
  QS_METHOD_MSE,
} QsCalibrationMethod;

#define QS_SMOOTHING_OFF (-1.0)
#define QS_BLOCK_SIZE_OF(choice) ((gsize)8 << (choice))

typedef struct {
  QsCalibrationMethod method;
  double percentile; /* above 50, up to 100 */
  QsSwitch per_channel;
  QsSwitch bias_correction;
  QsSwitch equalization;
  double smoothing; /* SmoothQuant's alpha, above 0 and up to 1, or QS_SMOOTHING_OFF */
  int block_size;   /* see QS_BLOCK_SIZE_OF() */
} QsQuantOptions;

typedef struct {
  const char *key;
  const char *section; /* the mapping of the config that sets it for the whole model */
  const char *flag;
  const char *help;           /* not yet translated */
  const char *values;         /* as a usage line shows them */
  gsize offset;               /* in QsQuantOptions */
  const char *const *choices; /* for an enum, whose value is the index plus 1; NULL for a double */
  double above, up_to;        /* a double's bounds */
  double when_on; /* if not 0, a double may also be “on”, or “off”, which is -1 */
} QsQuantOption;

/* Ended by a row without a key. */
extern const QsQuantOption qs_quant_option_table[];

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared */
#define QS_FOR_EACH_QUANT_OPTION(option)                                                           \
  for (const QsQuantOption *option = qs_quant_option_table; option->key; option++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fails with a QS_ERROR_CONFIG that says what the option takes. */
gboolean qs_quant_option_parse(const QsQuantOption *option, const char *text,
                               QsQuantOptions *options, GError **error);
/* Returns: (transfer full) (nullable): text that parses to the same value; NULL if not set */
char *qs_quant_option_format(const QsQuantOption *option, const QsQuantOptions *options);

/* Copies what is set in @overrides. */
void qs_quant_options_merge(QsQuantOptions *options, const QsQuantOptions *overrides);
gboolean qs_quant_options_equal(const QsQuantOptions *a, const QsQuantOptions *b);
gboolean qs_quant_options_are_unset(const QsQuantOptions *options);
