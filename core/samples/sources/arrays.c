/* Samples from .npz, .npy and .pb files, in the types that the model takes. */
#include "core/formats/npy.h"
#include "core/samples/audio/sound-file.h"
#include "core/samples/images/tensor-picture.h"
#include "core/samples/sources/array-layout.h"
#include "core/samples/text/text-lines.h"

#include <glib/gi18n-lib.h>
#include <math.h>

typedef struct {
  guint set;
  guint position;     /* of the next sample that the streams give, in that set */
  GPtrArray *streams; /* of QsArrayStream, by feed; opened on first use */
} Cursor;

static char *
tensor_path(const char *folder, guint index)
{
  g_autofree char *name = g_strdup_printf("input_%u.pb", index);
  return g_build_filename(folder, name, NULL);
}

static gboolean
is_test_data_set(const char *path)
{
  g_autofree char *first = tensor_path(path, 0);
  return g_file_test(first, G_FILE_TEST_EXISTS);
}

static void
name_last(GPtrArray *arrays, const char *name)
{
  QsArray *array = g_ptr_array_index(arrays, arrays->len - 1);
  g_free(array->name);
  array->name = g_strdup(name);
}

/* A tensor without the name of an input goes by its number. */
static gboolean
add_test_data_set(QsSamples *samples, const char *folder, GPtrArray *arrays, GError **error)
{
  for (guint i = 0;; i++) {
    g_autofree char *path = tensor_path(folder, i);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
      return qs_samples_add_arrays(samples, folder, arrays, error);
    if (!qs_array_list(path, arrays, error))
      return FALSE;

    const QsArray *array = g_ptr_array_index(arrays, arrays->len - 1);
    if (i < samples->feeds->len && !qs_samples_have_feed(samples, array->name))
      name_last(arrays, qs_samples_feed(samples, i)->name);
  }
}

static char *
feed_path(const QsSamples *samples, guint index)
{
  return g_strconcat(samples->path, G_DIR_SEPARATOR_S, qs_samples_feed(samples, index)->name,
                     QS_NPY_SUFFIX, NULL);
}

/* With one input, every file in the folder is samples, whatever its name. */
static gboolean
has_file_per_feed(const QsSamples *samples)
{
  for (guint i = 0; i < samples->feeds->len; i++) {
    g_autofree char *path = feed_path(samples, i);
    if (strchr(qs_samples_feed(samples, i)->name, G_DIR_SEPARATOR) ||
        !g_file_test(path, G_FILE_TEST_EXISTS))
      return FALSE;
  }
  return samples->feeds->len > 1;
}

static gboolean
add_file_per_feed(QsSamples *samples, GPtrArray *arrays, GError **error)
{
  for (guint i = 0; i < samples->feeds->len; i++) {
    g_autofree char *path = feed_path(samples, i);
    if (!qs_array_list(path, arrays, error))
      return FALSE;
    name_last(arrays, qs_samples_feed(samples, i)->name);
  }
  return qs_samples_add_arrays(samples, samples->path, arrays, error);
}

static gboolean
takes(const QsSamples *samples, const char *path)
{
  if (is_test_data_set(path))
    return TRUE;
  if (!g_str_equal(path, samples->path))
    return qs_is_array_name(path);
  return samples->feeds->len == 0 || (g_file_test(path, G_FILE_TEST_IS_DIR)
                                          ? has_file_per_feed(samples)
                                          : !qs_is_text_name(path) && !qs_is_sound_name(path));
}

static gboolean
add_path(QsSamples *samples, const char *path, GError **error)
{
  g_autoptr(GPtrArray) arrays = qs_array_list_new();

  if (samples->feeds->len == 0 && g_file_test(path, G_FILE_TEST_EXISTS))
    return qs_samples_add_arrays(samples, path, arrays, error);
  if (is_test_data_set(path))
    return add_test_data_set(samples, path, arrays, error);
  if (has_file_per_feed(samples))
    return add_file_per_feed(samples, arrays, error);
  return qs_array_list(path, arrays, error) && qs_samples_add_arrays(samples, path, arrays, error);
}

static gboolean
open_arrays(QsSamples *samples, const QsGraph *graph, const GPtrArray *paths, GError **error)
{
  QsArrayLayout *layout = samples->state = g_new(QsArrayLayout, 1);

  *layout = (QsArrayLayout){qs_splits_first_axis(graph, &samples->options),
                            g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                            g_array_new(FALSE, FALSE, sizeof(QsSlicing))};
  for (guint i = 0; i < paths->len; i++)
    if (!add_path(samples, paths->pdata[i], error))
      return FALSE;
  return TRUE;
}

static void
free_layout(gpointer layout)
{
  g_ptr_array_unref(((QsArrayLayout *)layout)->lists);
  g_array_unref(((QsArrayLayout *)layout)->slicings);
  g_free(layout);
}

/* Returns: the index of the first NaN, or the count */
static gsize
find_nan(QsTensor *tensor)
{
  gsize i = 0;
  if (tensor->dtype == QS_DTYPE_F32) {
    const float *numbers = qs_tensor_edit(tensor);
    while (i < tensor->count && !isnan(numbers[i]))
      i++;
    return i;
  }
  if (!qs_dtype_is_float(tensor->dtype) || !qs_dtype_is_plain_number(tensor->dtype))
    return tensor->count;
  while (i < tensor->count && !isnan(qs_tensor_get(tensor, i)))
    i++;
  return i;
}

static gboolean
is_long_integer(QsDtype dtype)
{
  return dtype == QS_DTYPE_S64 || dtype == QS_DTYPE_U64;
}

/* Not through a double, which holds only 53 of their bits. Returns: as convert() */
static gsize
convert_to_long_integers(const QsTensor *from, QsTensor *to)
{
  gboolean is_signed = to->dtype == QS_DTYPE_S64;
  double low = is_signed ? -0x1p63 : 0, end = is_signed ? 0x1p63 : 0x1p64;
  guint64 *bits = qs_tensor_edit(to);

  for (gsize i = 0; i < from->count; i++) {
    double number = qs_tensor_get(from, i);
    if (is_long_integer(from->dtype)) {
      /* From one to the other, so the top bit would change its meaning. */
      bits[i] = (guint64)qs_tensor_get_int(from, i);
      if (bits[i] > G_MAXINT64)
        return i;
    } else if (number >= low && number < end && number == trunc(number)) {
      bits[i] = number < 0 ? (guint64)(gint64)number : (guint64)number;
    } else {
      return i;
    }
  }
  return from->count;
}

/* Floats may round; nothing else may change. Returns: the first index that does, or the count */
static gsize
convert(const QsTensor *from, QsTensor *to)
{
  gboolean is_float = qs_dtype_is_float(to->dtype);

  if (is_long_integer(to->dtype))
    return convert_to_long_integers(from, to);
  for (gsize i = 0; i < from->count; i++) {
    double number = qs_tensor_get(from, i);
    if (isnan(number))
      return i;
    qs_tensor_set(to, i, number);
    double stored = qs_tensor_get(to, i);
    if (stored != number && (!is_float || isinf(stored)))
      return i;
  }
  return from->count;
}

/* Returns: (transfer full): "[3, 0, 12]", the NumPy index of the @flat-th element */
static char *
format_place(const QsShape *shape, guint64 flat)
{
  GString *text = g_string_new("[");
  for (int axis = 0; axis < shape->rank; axis++) {
    guint64 stride = qs_shape_count_range(shape, axis + 1, shape->rank);
    g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, axis > 0 ? ", " : "", flat / stride);
    flat %= stride;
  }
  return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static void
report_bad_number(const Cursor *cursor, const QsFeed *feed, const QsArray *array,
                  const QsTensor *sample, gsize index, GError **error)
{
  double number = qs_tensor_get(sample, index);
  char text[G_ASCII_DTOSTR_BUF_SIZE] = "NaN";
  if (sample->dtype == QS_DTYPE_U64)
    g_snprintf(text, sizeof text, "%" G_GUINT64_FORMAT, (guint64)qs_tensor_get_int(sample, index));
  else if (sample->dtype == QS_DTYPE_S64)
    g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT, qs_tensor_get_int(sample, index));
  else if (!isnan(number))
    g_ascii_formatd(text, sizeof text, "%.15g", number);

  g_autofree char *subject = qs_array_describe(array);
  g_autofree char *place =
      format_place(&array->type.shape, (guint64)cursor->position * sample->count + index);
  qs_set_error(error, QS_ERROR_DATA, _("%s holds %s at %s, which the %s input “%s” cannot take."),
               subject, text, place, qs_dtype_name(feed->type.dtype), feed->name);
}

static QsTensor *
read_feed(const QsSamples *samples, Cursor *cursor, guint index, guint n_skipped, GError **error)
{
  const QsArrayLayout *layout = samples->state;
  const QsFeed *feed = qs_samples_feed(samples, index);
  const QsSlicing *slicing =
      &g_array_index(layout->slicings, QsSlicing, cursor->set * samples->feeds->len + index);

  if (index == cursor->streams->len) {
    QsArrayStream *stream = qs_array_stream_new(slicing->array, error);
    if (!stream)
      return NULL;
    g_ptr_array_add(cursor->streams, stream);
  }
  QsArrayStream *stream = g_ptr_array_index(cursor->streams, index);
  if (!qs_array_stream_skip(stream, (guint64)n_skipped * qs_shape_count(&slicing->shape), error))
    return NULL;
  g_autoptr(QsTensor) stored = qs_array_stream_read(stream, &slicing->shape, error);
  if (!stored)
    return NULL;

  gboolean same_type = stored->dtype == feed->type.dtype;
  /* ONNX's own tests feed NaN on purpose. */
  if (same_type && slicing->array->format == QS_ARRAY_PB)
    return g_steal_pointer(&stored);

  g_autoptr(QsTensor) sample =
      same_type ? qs_tensor_ref(stored) : qs_tensor_new(feed->type.dtype, &stored->shape, error);
  if (!sample)
    return NULL;
  gsize bad = same_type ? find_nan(stored) : convert(stored, sample);
  if (bad == stored->count)
    return g_steal_pointer(&sample);
  report_bad_number(cursor, feed, slicing->array, stored, bad, error);
  return NULL;
}

static gboolean
read_arrays(const QsSamples *samples, guint index, gpointer *own, GPtrArray *tensors,
            GError **error)
{
  guint set = qs_samples_find_set(samples, index);
  guint position = index - ((const QsSampleSet *)samples->sets->pdata[set])->first;
  Cursor *cursor = *own;

  if (!cursor) {
    cursor = *own = g_new0(Cursor, 1);
    cursor->streams = g_ptr_array_new_with_free_func((GDestroyNotify)qs_array_stream_free);
  }
  if (set != cursor->set || position < cursor->position) {
    g_ptr_array_set_size(cursor->streams, 0);
    *cursor = (Cursor){set, 0, cursor->streams};
  }

  guint n_skipped = position - cursor->position;
  cursor->position = position;
  for (guint i = 0; i < samples->feeds->len; i++)
    if (!qs_add_feed(tensors, read_feed(samples, cursor, i, n_skipped, error)))
      return FALSE;
  cursor->position++;
  return TRUE;
}

static void
free_cursor(gpointer cursor)
{
  g_ptr_array_unref(((Cursor *)cursor)->streams);
  g_free(cursor);
}

/* Only a free first axis can be read in two ways. */
static gboolean
reads_alike(const QsPreparation *preparation, const QsModel *model, const QsConfig *config)
{
  const QsGraph *graph = model->graph;
  const QsSampleOptions *options = &config->samples;
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(graph);
  gboolean splits_alike =
      qs_splits_first_axis(graph, &preparation->options) == qs_splits_first_axis(graph, options);

  for (guint i = 0; !splits_alike && i < feeds->len; i++) {
    const QsShape *shape = &((const QsValue *)feeds->pdata[i])->type.shape;
    if (shape->rank < 0 || (shape->rank > 0 && shape->dims[0] < 0))
      return FALSE;
  }
  return TRUE;
}

/* Ids and masks make no picture, and bytes may. */
static QsImage *
draw(const QsSamples *samples, const GPtrArray *feeds)
{
  const QsTensor *first = feeds->len > 0 ? feeds->pdata[0] : NULL;

  return first && (qs_dtype_is_float(first->dtype) || qs_dtype_bits(first->dtype) == 8)
             ? qs_picture_of_tensor(first, first)
             : NULL;
}

static void
list_options(const QsSamples *samples, QsSampleOptions *options)
{
  gboolean splits = ((const QsArrayLayout *)samples->state)->has_batch_axis;

  qs_sample_options_set(options, QS_SAMPLE_FIRST_AXIS, splits ? "batch" : "whole", NULL);
}

const QsSampleSource qs_source_arrays = {
    .name = "arrays",
    .takes_path = TRUE,
    .rules_its_folder = TRUE,
    .options = 1 << QS_SAMPLE_FIRST_AXIS,
    .takes = takes,
    .open = open_arrays,
    .free_state = free_layout,
    .read = read_arrays,
    .free_cursor = free_cursor,
    .reads_alike = reads_alike,
    .draw = draw,
    .list_options = list_options,
};
