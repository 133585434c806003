/* How files become samples. Plain data; zeroed, it leaves every choice to the reader. */
#pragma once

#include <glib.h>

#define QS_SAMPLE_OPTION_BYTES 1024
#define QS_MAX_CHANNELS 4

/* Files know an option by its key, so a new one may go anywhere. */
typedef enum {
  QS_SAMPLE_FIRST_AXIS,
  /* For images and audio. */
  QS_SAMPLE_PRESET,
  QS_SAMPLE_PREPROCESSOR,
  /* For images. */
  QS_SAMPLE_FIT,
  QS_SAMPLE_RESIZE,
  QS_SAMPLE_MAX_SIDE,
  QS_SAMPLE_CROP,
  QS_SAMPLE_INTERPOLATION,
  QS_SAMPLE_PIXEL_RANGE,
  QS_SAMPLE_MEAN,
  QS_SAMPLE_STD,
  QS_SAMPLE_LAYOUT,
  QS_SAMPLE_CHANNEL_ORDER,
  /* For audio. */
  QS_SAMPLE_RATE,
  /* For text and decoders. */
  QS_SAMPLE_TOKENIZER,
  QS_SAMPLE_MAX_TOKENS,
  QS_SAMPLE_ENCODER,
  QS_SAMPLE_DECODE_STEPS,
  QS_N_SAMPLE_OPTIONS,
} QsSampleOption;

typedef struct {
  char text[QS_N_SAMPLE_OPTIONS][QS_SAMPLE_OPTION_BYTES]; /* in one spelling; empty if not set */
  /* As in a config of version 1: only the options and the input's type say how images are read. */
  gboolean ignores_model;
} QsSampleOptions;

typedef struct {
  const char *key; /* in the config's “samples” */
  const char *flag;
  const char *help;   /* not yet translated */
  const char *values; /* as a usage line shows them; if in lower case, the choices between “|” */
} QsSampleOptionInfo;

extern const QsSampleOptionInfo qs_sample_option_table[QS_N_SAMPLE_OPTIONS];

/* Such an option holds an absolute path; in a calibration, the digest of that file. */
gboolean qs_sample_option_is_file(QsSampleOption option);

/* An empty @text unsets the option. Fails with a QS_ERROR_CONFIG that says what it takes. */
gboolean qs_sample_options_set(QsSampleOptions *options, QsSampleOption option, const char *text,
                               GError **error);
/* The same for what a person wrote in the file @holder (nullable), beside which a relative path
 * starts; without a file, it starts in the current folder. */
gboolean qs_sample_options_enter(QsSampleOptions *options, QsSampleOption option, const char *text,
                                 const char *holder, GError **error);
/* The same from numbers. It leaves the option alone unless it takes them. */
void qs_sample_options_set_numbers(QsSampleOptions *options, QsSampleOption option,
                                   const double *numbers, guint count);
/* Copies what is set in @overrides. */
void qs_sample_options_merge(QsSampleOptions *options, const QsSampleOptions *overrides);
gboolean qs_sample_options_equal(const QsSampleOptions *a, const QsSampleOptions *b);

/* Returns: @fallback if it is not set */
guint qs_sample_options_count(const QsSampleOptions *options, QsSampleOption option,
                              guint fallback);
/* The numbers of a size, mean or deviation. Returns: how many; 0 if it is not set */
guint qs_sample_options_numbers(const QsSampleOptions *options, QsSampleOption option,
                                double numbers[QS_MAX_CHANNELS]);
