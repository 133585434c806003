/* The points of COCO's mAP that a detector loses. */
#include "core/metrics/boxes/average-precision.h"
#include "core/metrics/boxes/box-noise.h"
#include "core/metrics/output-roles.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define N_RESAMPLES 64
#define RESAMPLE_SEED 1
/* No detector in use is this bad on its own classes. */
#define LEAST_TRUSTED_MAP 2

typedef struct {
  QsModelNotes *notes;
  GPtrArray *class_names;
} State;

typedef struct {
  QsMatches *actual, *expected;
} Pair;

typedef enum {
  BY_REFERENCE,
  BY_LABELS,
  N_TRUTHS,
} Truth;

typedef struct {
  Pair pairs[N_TRUTHS]; /* without labels, theirs is empty */
} Record;

static void
free_state(gpointer data)
{
  State *state = data;

  qs_model_notes_free(state->notes);
  g_ptr_array_unref(state->class_names);
  g_free(state);
}

static gboolean
fit(const QsCase *judged, gpointer *data, GError **error)
{
  State *state = *data = g_new(State, 1);
  *state = (State){qs_model_notes_new(judged->model), qs_samples_list_class_names(judged->samples)};

  const QsDetector detector = {judged->model->graph, state->notes};
  QsBoxLayout layout;

  if (qs_samples_have_labels(judged->samples) && qs_case_has_boxes(judged))
    return QS_FAIL(
        error, QS_ERROR_DATA,
        _("The labels are classes, and it needs boxes: a folder of YOLO’s text files, or "
          "COCO’s JSON."));
  /* The first sample settles what is free. */
  if (!judged->boxes && qs_detector_list_layouts(&detector) != 0 &&
      qs_detector_has_free_size(&detector))
    return TRUE;
  return qs_detector_find_layout(&detector, judged->boxes, &layout, error);
}

static gboolean
open_readers(const QsJudgedSample *sample, QsBoxReader *expected, QsBoxReader *actual,
             GError **error)
{
  const State *state = sample->state;
  const QsDetector detector = {sample->judged->model->graph, state->notes, sample->feeds,
                               sample->expected};

  return qs_box_readers_init(&detector, sample->judged->boxes, sample->actual, expected, actual,
                             error);
}

/* Returns: (transfer full): of QsBox */
static GArray *
list_confident(const GArray *found)
{
  GArray *truth = g_array_new(FALSE, FALSE, sizeof(QsBox));

  for (guint i = 0; i < found->len; i++) {
    const QsBox *box = &g_array_index(found, QsBox, i);
    g_array_append_vals(truth, box,
                        box->score >= QS_CONFIDENT_SCORE && box->right > box->left &&
                            box->bottom > box->top);
  }
  return truth;
}

static void
map_back(GArray *boxes, const QsFrame *frame)
{
  for (guint i = 0; i < boxes->len; i++)
    g_array_index(boxes, QsBox, i) = qs_frame_to_photo(frame, g_array_index(boxes, QsBox, i));
}

/* Moves both lists into the photo's pixels. Returns: (transfer full): of QsBox */
static GArray *
list_labelled(const QsJudgedSample *sample, gint64 n_classes, GArray *expected, GArray *actual,
              GError **error)
{
  const QsBoxLabels *labels = qs_samples_boxes(sample->samples);
  g_autoptr(GArray) classes = qs_box_labels_match_classes(
      labels, n_classes, ((const State *)sample->state)->class_names, error);
  QsFrame frame;

  if (!classes || !qs_samples_get_frame(sample->samples, sample->index, &frame, error))
    return NULL;
  map_back(expected, &frame);
  map_back(actual, &frame);
  return qs_box_labels_list(labels, qs_samples_original_index(sample->samples, sample->index),
                            &frame, classes);
}

static void
free_record(gpointer data)
{
  Record *record = data;

  for (Pair *pair = record->pairs; pair < record->pairs + N_TRUTHS; pair++) {
    g_clear_pointer(&pair->actual, qs_matches_free);
    g_clear_pointer(&pair->expected, qs_matches_free);
  }
  g_free(record);
}

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  QsBoxReader reference, model;

  if (!open_readers(sample, &reference, &model, error))
    return NULL;

  g_autoptr(GArray) expected = qs_box_reader_detect(&reference, QS_LEAST_SCORE);
  g_autoptr(GArray) actual = qs_box_reader_detect(&model, QS_LEAST_SCORE);
  g_autoptr(GArray) confident = list_confident(expected);
  Record *made = g_new0(Record, 1);
  made->pairs[BY_REFERENCE] =
      (Pair){qs_matches_new(actual, confident), qs_matches_new(expected, confident)};
  if (!qs_samples_boxes(sample->samples))
    return made;

  g_autoptr(GArray) labelled = list_labelled(sample, reference.n_classes, expected, actual, error);
  if (labelled)
    made->pairs[BY_LABELS] =
        (Pair){qs_matches_new(actual, labelled), qs_matches_new(expected, labelled)};
  else
    g_clear_pointer(&made, free_record);
  return made;
}

/* The mAP is no mean, so its error comes from a bootstrap: both models on the same draws of photos.
 */
static double
find_error(QsRanking *expected, QsRanking *actual, guint count)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(RESAMPLE_SEED);
  double sum = 0, squares = 0, n_draws = 0;

  for (int draw = 0; draw < N_RESAMPLES; draw++) {
    g_autofree guint *weights = g_new0(guint, count);
    for (guint i = 0; i < count; i++)
      weights[g_rand_int_range(random, 0, (gint32)count)]++;
    double drop =
        qs_ranking_mean_precision(expected, weights) - qs_ranking_mean_precision(actual, weights);
    if (isnan(drop))
      continue;
    sum += drop;
    squares += drop * drop;
    n_draws++;
  }
  return n_draws > 1 ? sqrt(fmax(squares - sum * sum / n_draws, 0) / (n_draws - 1)) : 0;
}

static QsLoss
sum_up(const gpointer *records, guint count, Truth truth)
{
  g_autofree const QsMatches **of_model = g_new(const QsMatches *, count);
  g_autofree const QsMatches **of_reference = g_new(const QsMatches *, count);
  g_autofree guint *once = g_new(guint, count);
  QsLoss loss = {count};

  for (guint i = 0; i < count; i++) {
    of_model[i] = ((const Record *)records[i])->pairs[truth].actual;
    of_reference[i] = ((const Record *)records[i])->pairs[truth].expected;
    once[i] = 1;
    loss.n_events += qs_matches_count_objects(of_model[i]);
  }

  g_autoptr(QsRanking) actual = qs_ranking_new(of_model, count);
  g_autoptr(QsRanking) expected = qs_ranking_new(of_reference, count);
  loss.figure = 100 * qs_ranking_mean_precision(actual, once);
  loss.reference_figure = 100 * qs_ranking_mean_precision(expected, once);
  loss.counted = loss.expected = (loss.reference_figure - loss.figure) / 100;
  loss.error = find_error(expected, actual, count);
  return loss;
}

/* On the wrong labels the reference has nothing to lose, and any model would keep a budget. */
static QsLoss
summarize(const gpointer *records, guint count)
{
  gboolean has_labels = ((const Record *)records[0])->pairs[BY_LABELS].actual != NULL;
  QsLoss loss = sum_up(records, count, has_labels ? BY_LABELS : BY_REFERENCE);

  if (has_labels && loss.reference_figure < LEAST_TRUSTED_MAP) {
    loss = sum_up(records, count, BY_REFERENCE);
    loss.doubt = N_("The reference finds next to none of the labelled boxes, so its own boxes "
                    "counted as the truth. Check the labels’ classes, the layout of the boxes, and "
                    "how the photos are prepared.");
  } else if (isnan(loss.counted)) {
    loss.doubt =
        has_labels
            ? N_("These photos have no labelled object.")
            : N_("The reference is sure of no box in these samples. Check how they are prepared.");
  }
  return loss;
}

static double
feel(const QsJudgedSample *sample)
{
  QsBoxReader expected, actual;
  double noise =
      open_readers(sample, &expected, &actual, NULL) ? qs_box_noise(&expected, &actual) : INFINITY;

  return isnan(noise) ? INFINITY : noise;
}

const QsMetric qs_metric_map_drop = {
    .name = "map-drop",
    .title = N_("Loss of mAP"),
    .figure = "map",
    .as_figure = N_("mAP {number}"),
    .unit = N_("points"),
    .axis_unit = N_(" pt"),
    .n_decimals = 2,
    .as_value = N_("{number} points"),
    .as_score = N_("{number} points of mAP lost"),
    .as_budget = N_("{number} points less mAP than {reference}"),
    .budget = {0, 100, .usual = 1, .step = 0.5, .takes = N_("points from 0 to 100")},
    .counts_events = TRUE,
    .fit = fit,
    .free_state = free_state,
    .record = record,
    .free_record = free_record,
    .summarize = summarize,
    .to_value = qs_points_lost,
    .to_loss = qs_share_of_points,
    .feel = feel,
};
