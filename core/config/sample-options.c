#include "core/config/sample-options.h"

#include "core/formats/paths.h"
#include "core/graph/bounds.h"
#include "core/graph/job.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define MAX_COUNT 1000000

const QsSampleOptionInfo qs_sample_option_table[] = {
    [QS_SAMPLE_FIRST_AXIS] = {"first_axis", "first-axis",
                              N_("Split a free first axis into samples, or keep it"),
                              "batch|whole"},
    [QS_SAMPLE_PRESET] = {"preset", "preset",
                          N_("How images or sounds are prepared, unless said below"),
                          "imagenet|clip|caffe|unit|signed|raw|yolo|yolox|waveform|whisper"},
    [QS_SAMPLE_PREPROCESSOR] = {"preprocessor", "preprocessor",
                                N_("A preprocessor_config.json, if not beside the model"), "FILE"},
    [QS_SAMPLE_FIT] = {"fit", "fit", N_("How an image gets the input’s shape"),
                       "crop|stretch|letterbox"},
    [QS_SAMPLE_RESIZE] = {"resize", "resize", N_("An image’s shorter side, or its whole size"),
                          "N|HxW"},
    [QS_SAMPLE_MAX_SIDE] = {"max_side", "max-side", N_("The most that its longer side may become"),
                            "N"},
    [QS_SAMPLE_CROP] = {"crop", "crop", N_("The part that is then cut from its centre"), "N|HxW"},
    [QS_SAMPLE_INTERPOLATION] = {"interpolation", "interpolation", N_("How images are resized"),
                                 "bilinear|bicubic|nearest"},
    [QS_SAMPLE_PIXEL_RANGE] = {"pixel_range", "pixel-range",
                               N_("The value of white, before the mean is taken off"), "1|255"},
    [QS_SAMPLE_MEAN] = {"mean", "mean", N_("Taken off each channel"), "M[,M,M]"},
    [QS_SAMPLE_STD] = {"std", "std", N_("The deviation, which then divides each channel"),
                       "S[,S,S]"},
    [QS_SAMPLE_LAYOUT] = {"layout", "layout", N_("Where the input has its channels"), "nchw|nhwc"},
    [QS_SAMPLE_CHANNEL_ORDER] = {"channel_order", "channel-order",
                                 N_("The order of the input’s channels"), "rgb|bgr"},
    [QS_SAMPLE_RATE] = {"sample_rate", "sample-rate", N_("The rate that sounds get, in Hz"), "N"},
    [QS_SAMPLE_TOKENIZER] = {"tokenizer", "tokenizer",
                             N_("A tokenizer.json, if not beside the model"), "FILE"},
    [QS_SAMPLE_MAX_TOKENS] = {"max_tokens", "max-tokens", N_("Where a text is cut off"), "N"},
    [QS_SAMPLE_ENCODER] = {"encoder", "encoder", N_("A decoder’s encoder, if not beside it"),
                           "FILE"},
    [QS_SAMPLE_DECODE_STEPS] = {"decode_steps", "decode-steps",
                                N_("A decoder’s steps after each prompt"), "N"},
};

gboolean
qs_sample_option_is_file(QsSampleOption option)
{
  return g_str_equal(qs_sample_option_table[option].values, "FILE");
}

static gboolean
is_size(QsSampleOption option)
{
  return option == QS_SAMPLE_RESIZE || option == QS_SAMPLE_CROP;
}

/* Returns: how many there are; 0 if @text is no list of numbers */
static guint
parse_numbers(const char *text, double numbers[QS_MAX_CHANNELS])
{
  g_auto(GStrv) parts = g_strsplit_set(text, "[](), x", -1);
  guint count = 0;

  for (char **part = parts; *part; part++) {
    char *end = NULL;
    if (!**part)
      continue;
    if (count == QS_MAX_CHANNELS)
      return 0;
    numbers[count] = g_ascii_strtod(*part, &end);
    if (*end != '\0' || !isfinite(numbers[count++]))
      return 0;
  }
  return count;
}

static gboolean
is_valid_number(QsSampleOption option, double number)
{
  if (is_size(option))
    return number >= 1 && number <= QS_MAX_IMAGE_SIDE && number == floor(number);
  return option == QS_SAMPLE_MEAN || number > 0;
}

/* Returns: (transfer full) (nullable) */
static char *
respell_numbers(QsSampleOption option, const char *text, GError **error)
{
  double numbers[QS_MAX_CHANNELS];
  guint count = parse_numbers(text, numbers);
  /* Two for the channels are one number with a decimal comma. */
  gboolean ok = count > 0 && (is_size(option) ? count <= 2 : count != 2);
  g_autoptr(GString) result = g_string_new(NULL);

  for (guint i = 0; i < count; i++) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    ok = ok && is_valid_number(option, numbers[i]);
    if (i > 0)
      g_string_append(result, is_size(option) ? "x" : ", ");
    g_string_append(result, g_ascii_formatd(digits, sizeof digits, "%.12g", numbers[i]));
  }
  if (ok)
    return g_strdup(result->str);

  return QS_FAIL_NULL(
      error, QS_ERROR_CONFIG,
      is_size(option) ? _("“%s” takes a size such as 256 or 480x640, not “%s”.")
      : option == QS_SAMPLE_MEAN
          ? _("“%s” takes one number or one per channel, with decimal points, not “%s”.")
          : _("“%s” takes one positive number or one per channel, with decimal points, not “%s”."),
      qs_sample_option_table[option].key, text);
}

/* Returns: (transfer full) (nullable) */
static char *
respell_count(QsSampleOption option, const char *text, GError **error)
{
  guint least = option != QS_SAMPLE_DECODE_STEPS;
  guint64 count;

  if (g_ascii_string_to_unsigned(text, 10, least, MAX_COUNT, &count, NULL))
    return g_strdup_printf("%u", (guint)count);
  return QS_FAIL_NULL(error, QS_ERROR_CONFIG,
                      _("“%s” takes a whole number from %u to %u, not “%s”."),
                      qs_sample_option_table[option].key, least, MAX_COUNT, text);
}

/* Returns: (transfer full) (nullable) */
static char *
respell(QsSampleOption option, const char *text, GError **error)
{
  const QsSampleOptionInfo *info = &qs_sample_option_table[option];
  g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
  if (!*word)
    return g_steal_pointer(&word);
  if (qs_sample_option_is_file(option))
    return strlen(text) < QS_SAMPLE_OPTION_BYTES
               ? g_strdup(text)
               : QS_FAIL_NULL(error, QS_ERROR_CONFIG,
                              _("“%s” takes a path of fewer than %d bytes."), info->key,
                              QS_SAMPLE_OPTION_BYTES);
  if (g_str_equal(info->values, "N"))
    return respell_count(option, word, error);
  if (g_ascii_isupper(*info->values))
    return respell_numbers(option, word, error);

  g_auto(GStrv) choices = g_strsplit(info->values, "|", -1);
  if (g_strv_contains((const char *const *)choices, word))
    return g_steal_pointer(&word);
  g_autofree char *all = g_strjoinv(", ", choices);
  return QS_FAIL_NULL(error, QS_ERROR_CONFIG, _("“%s” takes one of %s, not “%s”."), info->key, all,
                      text);
}

gboolean
qs_sample_options_set(QsSampleOptions *options, QsSampleOption option, const char *text,
                      GError **error)
{
  g_autofree char *value = respell(option, text, error);
  if (value)
    g_strlcpy(options->text[option], value, QS_SAMPLE_OPTION_BYTES);
  return value != NULL;
}

gboolean
qs_sample_options_enter(QsSampleOptions *options, QsSampleOption option, const char *text,
                        const char *holder, GError **error)
{
  g_autofree char *path = *text && qs_sample_option_is_file(option)
                              ? qs_path_resolve(holder ? holder : ".", text)
                              : NULL;

  return qs_sample_options_set(options, option, path ? path : text, error);
}

void
qs_sample_options_set_numbers(QsSampleOptions *options, QsSampleOption option,
                              const double *numbers, guint count)
{
  g_autoptr(GString) text = g_string_new(NULL);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint i = 0; i < count; i++)
    g_string_append_printf(text, "%s ", g_ascii_dtostr(digits, sizeof digits, numbers[i]));
  qs_sample_options_set(options, option, text->str, NULL);
}

void
qs_sample_options_merge(QsSampleOptions *options, const QsSampleOptions *overrides)
{
  for (int i = 0; i < QS_N_SAMPLE_OPTIONS; i++)
    if (*overrides->text[i])
      g_strlcpy(options->text[i], overrides->text[i], QS_SAMPLE_OPTION_BYTES);
}

gboolean
qs_sample_options_equal(const QsSampleOptions *a, const QsSampleOptions *b)
{
  for (int i = 0; i < QS_N_SAMPLE_OPTIONS; i++)
    if (!g_str_equal(a->text[i], b->text[i]))
      return FALSE;
  return a->ignores_model == b->ignores_model;
}

guint
qs_sample_options_count(const QsSampleOptions *options, QsSampleOption option, guint fallback)
{
  return *options->text[option] ? (guint)g_ascii_strtoull(options->text[option], NULL, 10)
                                : fallback;
}

guint
qs_sample_options_numbers(const QsSampleOptions *options, QsSampleOption option,
                          double numbers[QS_MAX_CHANNELS])
{
  return parse_numbers(options->text[option], numbers);
}
