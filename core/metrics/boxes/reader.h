/* Reads the boxes in a detector's outputs, in the pixels of its input. */
#pragma once

#include "core/samples/boxes/box-layout.h"
#include "core/samples/boxes/box.h"

/* The least score that counts for the mAP. */
#define QS_LEAST_SCORE 0.001f
/* From this one on, a box is shown, and without labels the reference's counts as the truth. */
#define QS_CONFIDENT_SCORE 0.25f

typedef enum {
  QS_SCORES_AS_THEY_ARE,
  QS_SCORES_AFTER_BACKGROUND, /* the first is that of no object */
  QS_SCORES_BY_SOFTMAX,       /* logits, of which the last is that of no object */
  QS_SCORES_BY_SIGMOID,
} QsScoring;

typedef struct {
  QsBoxLayout layout;
  const GPtrArray *outputs; /* of QsTensor */
  gint64 n_boxes;
  gint64 n_classes; /* of objects; 0 if the model does not tell */
  gint64 input[2];  /* width and height */
  /* What shapes cannot tell, the reference's numbers do. */
  QsScoring scoring;
  gboolean is_in_cells;  /* as YOLOX's head gives them */
  gboolean is_in_shares; /* of the input's size */
} QsBoxReader;

/* @detector: with one sample's feeds, and the reference's outputs, which @expected then reads.
 * @layout: (nullable): the user's. @actual: reads @outputs in the same way. */
gboolean qs_box_readers_init(const QsDetector *detector, const char *layout,
                             const GPtrArray *outputs, QsBoxReader *expected, QsBoxReader *actual,
                             GError **error);

/* Box @index with its likeliest class. Returns: FALSE, quickly, unless its score reaches @least */
gboolean qs_box_reader_rate(const QsBoxReader *reader, gint64 index, float least, QsBox *box);
/* Sets its four sides. */
void qs_box_reader_place(const QsBoxReader *reader, gint64 index, QsBox *box);
/* Only where each box has a score for every class. */
float qs_box_reader_score(const QsBoxReader *reader, gint64 index, guint category);

/* What the detector finds, after suppression if it needs that.
 * Returns: (transfer full): of QsBox, the best first */
GArray *qs_box_reader_detect(const QsBoxReader *reader, float least);
