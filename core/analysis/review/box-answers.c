/* A detector's confident boxes, and which of them another answer lacks. */
#include "core/analysis/review/answers-private.h"
#include "core/metrics/boxes/overlap.h"
#include "core/metrics/boxes/reader.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define SAME_OBJECT_FROM 0.5

typedef struct {
  const QsAnswerReader *reader;
  const QsBoxLabels *labels; /* (nullable) */
  GArray *classes;           /* of those */
  gint64 input[2];
} Scene;

/* @boxes: (transfer full): of QsBox, in the input's pixels. Returns: (transfer full) */
static QsAnswer *
to_answer(const Scene *scene, GArray *boxes)
{
  const QsFrame shares = {.scale = {1 / (double)scene->input[0], 1 / (double)scene->input[1]}};
  QsAnswer *answer = qs_answer_new();

  for (guint i = 0; i < boxes->len; i++) {
    QsBox box = qs_frame_to_input(&shares, g_array_index(boxes, QsBox, i));
    const char *name = scene->labels
                           ? qs_box_labels_name_class(scene->labels, scene->classes, box.category)
                           : NULL;
    if (!box.is_crowd)
      qs_answer_add(answer, qs_answer_reader_name_class(scene->reader, box.category, name), box,
                    FALSE);
  }
  g_array_unref(boxes);
  return answer;
}

static QsAnswer *
read_labels(Scene *scene, const QsJudgedSample *sample, gint64 n_classes, GError **error)
{
  QsFrame frame;

  scene->classes =
      qs_box_labels_match_classes(scene->labels, n_classes, scene->reader->class_names, error);
  if (!scene->classes || !qs_samples_get_frame(sample->samples, sample->index, &frame, error))
    return NULL;

  GArray *boxes =
      qs_box_labels_list(scene->labels, qs_samples_original_index(sample->samples, sample->index),
                         &frame, scene->classes);
  for (guint i = 0; i < boxes->len; i++) {
    QsBox *box = &g_array_index(boxes, QsBox, i);
    *box = qs_frame_to_input(&frame, *box);
    box->score = NAN;
  }
  return to_answer(scene, boxes);
}

/* Pairs boxes that show one object, and marks the rest. Returns: the number of pairs */
static guint
mark_changes(QsAnswer *before, QsAnswer *after)
{
  QsMention *old = (QsMention *)before->mentions->data, *new = (QsMention *)after->mentions->data;
  guint n_pairs = 0;

  for (guint k = 0; k < after->mentions->len; k++)
    new[k].is_changed = TRUE;
  for (guint i = 0; i < before->mentions->len; i++) {
    QsMention *partner = NULL;
    double best = SAME_OBJECT_FROM;
    for (guint k = 0; k < after->mentions->len; k++) {
      double overlap = qs_box_overlap(&old[i].box, &new[k].box);
      if (new[k].is_changed &&new[k].box.category == old[i].box.category && overlap >= best) {
        partner = &new[k];
        best = overlap;
      }
    }
    old[i].is_changed = !partner;
    if (partner)
      partner->is_changed = FALSE;
    n_pairs += partner != NULL;
  }
  return n_pairs;
}

static void
compare(QsReviewedSample *reviewed)
{
  QsAnswer *before = reviewed->actual ? reviewed->expected : reviewed->label;
  QsAnswer *after = reviewed->actual ? reviewed->actual : reviewed->expected;
  guint count = after->mentions->len, n_pairs = before ? mark_changes(before, after) : count;
  guint n_lost = before ? before->mentions->len - n_pairs : 0, n_new = count - n_pairs;

  reviewed->n_changes = n_lost + n_new;
  if (reviewed->n_changes == 0)
    reviewed->verdict =
        g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "%u box", "%u boxes", count), count);
  else
    reviewed->verdict = g_strdup_printf(reviewed->actual ? _("Boxes: %u lost, %u new")
                                                         : _("Boxes: %u missed, %u extra"),
                                        n_lost, n_new);
}

gboolean
qs_read_box_answers(const QsAnswerReader *reader, const QsJudgedSample *sample,
                    QsReviewedSample *reviewed, GError **error)
{
  const QsCase *judged = &reader->judge->judged;
  const QsDetector detector = {judged->model->graph, reader->notes, sample->feeds,
                               sample->expected};
  QsBoxReader expected, actual;

  if (!qs_box_readers_init(&detector, judged->boxes, sample->actual, &expected, &actual, error))
    return FALSE;

  Scene scene = {
      reader, qs_samples_boxes(sample->samples), NULL, {expected.input[0], expected.input[1]}};
  gboolean ok =
      !scene.labels || (reviewed->label = read_labels(&scene, sample, expected.n_classes, error));
  if (ok) {
    reviewed->expected = to_answer(&scene, qs_box_reader_detect(&expected, QS_CONFIDENT_SCORE));
    if (sample->actual != sample->expected)
      reviewed->actual = to_answer(&scene, qs_box_reader_detect(&actual, QS_CONFIDENT_SCORE));
    compare(reviewed);
  }
  g_clear_pointer(&scene.classes, g_array_unref);
  return ok;
}
