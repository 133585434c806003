/* Samples for people to look at: what the model sees, and its answer beside its reference's. All
 * texts are translated, and valid UTF-8. */
#pragma once

#include "core/engines/engine.h"
#include "core/metrics/judge.h"
#include "core/samples/images/image-file.h"

typedef enum {
  QS_ANSWER_BOXES,
  QS_ANSWER_CLASSES,
  QS_ANSWER_TEXT,
  QS_ANSWER_NUMBERS,
} QsAnswerKind;

/* An object in the sample's picture, or a class. */
typedef struct {
  char *name;
  QsBox box;           /* its sides are shares of the picture; a label has a score of NAN */
  gboolean is_changed; /* the answer that it is compared with lacks it */
} QsMention;

typedef struct {
  GArray *mentions;   /* of QsMention, the likeliest first; may be empty */
  char *text;         /* (nullable): what a decoder writes */
  gsize n_same_bytes; /* with which both texts start */
  QsImage *picture;   /* (nullable): of an output's numbers */
} QsAnswer;

typedef struct {
  guint index; /* see qs_samples_original_index() */
  char *name;  /* on one line: its text, its file, or its number */
  QsSampleWords *words;
  QsImage *picture; /* (nullable): the photo, the spectrogram or the like, in RGB */
  QsAnswer *expected;
  QsAnswer *actual; /* (nullable): NULL where the review has one model */
  QsAnswer *label;  /* (nullable) */
  /* Of the actual answer against the expected one; with one model, of that against the label. */
  guint n_changes;
  char *verdict; /* those in a few words; may be empty */
  double noise;  /* as the metric feels it */
} QsReviewedSample;

/* Reference-counted and unchanging. */
typedef struct {
  QsAnswerKind kind;
  gboolean has_two_models; /* else the config changes nothing, or is not calibrated yet */
  char *summary;           /* whole sentences */
  guint n_samples;         /* that ran */
  guint n_changed;         /* of those */
  GPtrArray *samples;      /* of QsReviewedSample: the worst of them, in that order */
} QsReview;

typedef struct {
  QsSamples *samples;
  guint max_samples;   /* to run, of those that the calibration has not seen; 0 for all */
  guint max_shown;     /* at least 1 */
  QsCriteria criteria; /* the first ranks the samples; without any, one that suits the outputs */
  guint n_threads;
  gboolean emulates_saturation;
  const QsEngineChoice *engine; /* (nullable): where the configured model runs */
} QsReviewOptions;

/* Returns: (transfer full) */
QsReview *qs_review(const QsModel *model, const QsConfig *config, const QsReviewOptions *options,
                    const QsJob *job, GError **error);
QsReview *qs_review_ref(QsReview *review);
void qs_review_unref(QsReview *review);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsReview, qs_review_unref)
