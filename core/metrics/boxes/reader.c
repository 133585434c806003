#include "core/metrics/boxes/reader.h"

#include "core/metrics/boxes/overlap.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* No share of the input is larger, and no logarithm of a size in cells; any object in pixels is. */
#define MAX_SHARE 8
#define MAX_LOG_SIZE 12
#define SUM_TOLERANCE 0.05

static inline double
get(const QsBoxReader *reader, const QsBoxColumn *column, gint64 index, gint64 place)
{
  const QsTensor *tensor = reader->outputs->pdata[column->output];
  return qs_tensor_get(tensor,
                       (gsize)(column->first + index * column->step + place * column->next));
}

/* Returns: the place of the highest of the scores from @first up to, but without, @end */
static gint64
find_best(const QsBoxReader *reader, gint64 index, gint64 first, gint64 end)
{
  const QsBoxColumn *column = &reader->layout.scores;
  const QsTensor *tensor = reader->outputs->pdata[column->output];
  const float *floats = tensor->dtype == QS_DTYPE_F32 ? qs_tensor_data(tensor, NULL) : NULL;
  double highest = -INFINITY;
  gint64 best = first;

  for (gint64 i = first; i < end; i++) {
    double score = floats ? floats[column->first + index * column->step + i * column->next]
                          : get(reader, column, index, i);
    if (score > highest) {
      highest = score;
      best = i;
    }
  }
  return best;
}

float
qs_box_reader_score(const QsBoxReader *reader, gint64 index, guint category)
{
  const QsBoxLayout *layout = &reader->layout;
  double score = get(reader, &layout->scores, index,
                     category + (reader->scoring == QS_SCORES_AFTER_BACKGROUND));
  double sum = 0;

  if (reader->scoring == QS_SCORES_BY_SIGMOID)
    return (float)(1 / (1 + exp(-score)));
  if (reader->scoring != QS_SCORES_BY_SOFTMAX)
    return (float)(layout->confidence.output < 0
                       ? score
                       : score * get(reader, &layout->confidence, index, 0));
  for (gint64 i = 0; i < layout->n_classes; i++)
    sum += exp(get(reader, &layout->scores, index, i) - score);
  return (float)(1 / sum);
}

gboolean
qs_box_reader_rate(const QsBoxReader *reader, gint64 index, float least, QsBox *box)
{
  const QsBoxLayout *layout = &reader->layout;
  gint64 first = reader->scoring == QS_SCORES_AFTER_BACKGROUND;

  *box = (QsBox){.score = layout->confidence.output < 0
                              ? 1
                              : (float)get(reader, &layout->confidence, index, 0)};
  if (!(box->score >= least))
    return FALSE;
  if (layout->category.output >= 0) {
    double category = nearbyint(get(reader, &layout->category, index, 0));
    box->category = category >= 0 && category < G_MAXINT ? (guint)category : G_MAXUINT;
    return box->category != G_MAXUINT;
  }
  box->category = (guint)(find_best(reader, index, first, first + reader->n_classes) - first);
  box->score = qs_box_reader_score(reader, index, box->category);
  return box->score >= least;
}

static void
leave_cell(const QsBoxReader *reader, gint64 index, double numbers[4])
{
  for (const int *stride = reader->layout.strides; *stride; stride++) {
    gint64 across = reader->input[0] / *stride;
    gint64 n_cells = across * (reader->input[1] / *stride);
    if (index >= n_cells) {
      index -= n_cells;
      continue;
    }
    const gint64 cell[] = {index % across, index / across};
    for (int axis = 0; axis < 2; axis++) {
      numbers[axis] = (numbers[axis] + (double)cell[axis]) * *stride;
      numbers[2 + axis] = exp(numbers[2 + axis]) * *stride;
    }
    return;
  }
}

void
qs_box_reader_place(const QsBoxReader *reader, gint64 index, QsBox *box)
{
  const QsBoxLayout *layout = &reader->layout;
  double numbers[4];

  for (int i = 0; i < 4; i++)
    numbers[i] = get(reader, &layout->box, index, i ^ layout->is_y_first) *
                 (reader->is_in_shares ? (double)reader->input[i % 2] : 1);
  if (reader->is_in_cells)
    leave_cell(reader, index, numbers);
  for (int axis = 0; !layout->has_corners && axis < 2; axis++) {
    numbers[axis] -= numbers[2 + axis] / 2;
    numbers[2 + axis] += numbers[axis];
  }
  box->left = numbers[0];
  box->top = numbers[1];
  box->right = numbers[2];
  box->bottom = numbers[3];
}

GArray *
qs_box_reader_detect(const QsBoxReader *reader, float least)
{
  GArray *boxes = g_array_new(FALSE, FALSE, sizeof(QsBox));
  QsBox box;

  for (gint64 i = 0; i < reader->n_boxes; i++) {
    if (!qs_box_reader_rate(reader, i, least, &box))
      continue;
    qs_box_reader_place(reader, i, &box);
    if (isfinite(box.left + box.top + box.right + box.bottom))
      g_array_append_val(boxes, box);
  }
  qs_boxes_keep_best(boxes, reader->layout.needs_suppression);
  return boxes;
}

/* Of the last two coordinates, which are a box's size or its far corner. */
static double
find_largest_extent(const QsBoxReader *reader)
{
  double largest = 0;

  for (gint64 i = 0; i < reader->n_boxes; i++)
    largest = fmax(largest, fmax(get(reader, &reader->layout.box, i, 2),
                                 get(reader, &reader->layout.box, i, 3)));
  return largest;
}

/* With a sigmoid for each class, most boxes have only negative logits. With a softmax, that of no
 * object is high instead, and the scores add up to 1. */
static QsScoring
find_scoring(const QsBoxReader *reader)
{
  const QsBoxLayout *layout = &reader->layout;
  gboolean has_logits = layout->kind == QS_BOXES_DETR;
  gint64 n_votes = 0;

  if (!has_logits && layout->kind != QS_BOXES_SSD)
    return QS_SCORES_AS_THEY_ARE;
  for (gint64 i = 0; layout->n_classes > 1 && i < reader->n_boxes; i++) {
    double sum = 0;
    for (gint64 k = 0; !has_logits && k < layout->n_classes; k++)
      sum += get(reader, &layout->scores, i, k);
    n_votes += has_logits ? get(reader, &layout->scores, i,
                                find_best(reader, i, 0, layout->n_classes)) >= 0
                          : fabs(sum - 1) < SUM_TOLERANCE;
  }
  if (2 * n_votes > reader->n_boxes)
    return has_logits ? QS_SCORES_BY_SOFTMAX : QS_SCORES_AFTER_BACKGROUND;
  return has_logits ? QS_SCORES_BY_SIGMOID : QS_SCORES_AS_THEY_ARE;
}

static gboolean
open_outputs(QsBoxReader *reader, const QsDetector *detector, const char *name, GError **error)
{
  QsBoxLayout *layout = &reader->layout;

  *reader = (QsBoxReader){.outputs = detector->outputs};
  if (!qs_detector_find_layout(detector, name, layout, error))
    return FALSE;
  qs_detector_get_input_size(detector, reader->input);
  reader->n_boxes = layout->n_boxes;
  if (layout->count.output >= 0)
    reader->n_boxes =
        (gint64)fmin(fmax(get(reader, &layout->count, 0, 0), 0), (double)layout->n_boxes);
  return TRUE;
}

gboolean
qs_box_readers_init(const QsDetector *detector, const char *layout, const GPtrArray *outputs,
                    QsBoxReader *expected, QsBoxReader *actual, GError **error)
{
  QsDetector other = *detector;

  other.outputs = outputs;
  if (!open_outputs(expected, detector, layout, error) ||
      !open_outputs(actual, &other, qs_box_layout_name(expected->layout.kind), error))
    return FALSE;

  double extent = find_largest_extent(expected);
  if (extent == 0)
    extent = find_largest_extent(actual);
  QsScoring scoring = find_scoring(expected);
  gboolean is_in_cells = expected->layout.kind == QS_BOXES_YOLOX && extent <= MAX_LOG_SIZE;
  if (is_in_cells && !(expected->layout.strides && actual->layout.strides))
    return QS_FAIL(
        error, QS_ERROR_DATA,
        _("The model’s %lld boxes are not the cells of YOLOX’s grids for an input of %lld×%lld."),
        (long long)expected->n_boxes, (long long)expected->input[1], (long long)expected->input[0]);

  QsBoxReader *both[] = {expected, actual};
  for (gsize i = 0; i < G_N_ELEMENTS(both); i++) {
    both[i]->scoring = scoring;
    both[i]->is_in_cells = is_in_cells;
    both[i]->is_in_shares = !is_in_cells && extent <= MAX_SHARE;
    both[i]->n_classes = both[i]->layout.n_classes -
                         (scoring == QS_SCORES_BY_SOFTMAX || scoring == QS_SCORES_AFTER_BACKGROUND);
  }
  return expected->n_classes == actual->n_classes ||
         QS_FAIL(error, QS_ERROR_DATA, _("The model has %lld classes, but its reference has %lld."),
                 (long long)actual->n_classes, (long long)expected->n_classes);
}
