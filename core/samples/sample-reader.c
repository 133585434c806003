/* Reads samples one by one, in the types that the model takes. */
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define RANDOM_SEED 1

struct QsSampleReader {
  QsSamples *samples;
  GRand *random;
  guint n_read;
  const QsSampleSet *set; /* (nullable): the current one */
  guint position;         /* of the next sample that the streams or @random give, in the set */
  GPtrArray *streams;     /* of QsArrayStream, by feed; opened on first use */
};

QsSampleReader *
qs_sample_reader_new(QsSamples *samples)
{
  QsSampleReader *reader = g_new0(QsSampleReader, 1);
  reader->samples = qs_samples_ref(samples);
  reader->random = g_rand_new_with_seed(RANDOM_SEED);
  reader->streams = g_ptr_array_new_with_free_func((GDestroyNotify)qs_array_stream_free);
  return reader;
}

void
qs_sample_reader_free(QsSampleReader *reader)
{
  g_ptr_array_unref(reader->streams);
  g_rand_free(reader->random);
  qs_samples_unref(reader->samples);
  g_free(reader);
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
report_bad_number(const QsSampleReader *reader, const QsFeed *feed, const QsArray *array,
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
      format_place(&array->type.shape, (guint64)reader->position * sample->count + index);
  g_set_error(error, QS_ERROR, QS_ERROR_DATA,
              _("%s holds %s at %s, which the %s input “%s” cannot take."), subject, text, place,
              qs_dtype_name(feed->type.dtype), feed->name);
}

static QsTensor *
read_feed(QsSampleReader *reader, guint index, guint n_skipped, GError **error)
{
  const QsFeed *feed = qs_samples_feed(reader->samples, index);
  const QsSlicing *slicing = &reader->set->slicings[index];

  if (index == reader->streams->len) {
    QsArrayStream *stream = qs_array_stream_new(slicing->array, error);
    if (!stream)
      return NULL;
    g_ptr_array_add(reader->streams, stream);
  }
  QsArrayStream *stream = g_ptr_array_index(reader->streams, index);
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
  report_bad_number(reader, feed, slicing->array, stored, bad, error);
  return NULL;
}

static const QsSampleSet *
find_set(const GPtrArray *sets, guint index)
{
  guint low = 0, high = sets->len;
  while (high - low > 1) {
    guint middle = low + (high - low) / 2;
    if (((const QsSampleSet *)g_ptr_array_index(sets, middle))->first <= index)
      low = middle;
    else
      high = middle;
  }
  return g_ptr_array_index(sets, low);
}

static gboolean
add_tensor(GPtrArray *tensors, QsTensor *tensor)
{
  if (tensor)
    g_ptr_array_add(tensors, tensor);
  return tensor != NULL;
}

static gboolean
read_stored(QsSampleReader *reader, guint index, GPtrArray *tensors, GError **error)
{
  const QsSamples *samples = reader->samples;
  const QsSampleSet *set = find_set(samples->sets, index);

  if (!set->arrays) {
    g_autofree char *path = g_build_filename(samples->path, set->name, NULL);
    return add_tensor(tensors, qs_image_recipe_apply(&samples->recipe, path, error));
  }
  if (set != reader->set || index - set->first < reader->position) {
    g_ptr_array_set_size(reader->streams, 0);
    reader->set = set;
    reader->position = 0;
  }

  guint n_skipped = index - set->first - reader->position;
  reader->position += n_skipped;
  for (guint i = 0; i < samples->feeds->len; i++)
    if (!add_tensor(tensors, read_feed(reader, i, n_skipped, error)))
      return FALSE;
  reader->position++;
  return TRUE;
}

static gboolean
make_random(QsSampleReader *reader, guint index, GPtrArray *tensors, GError **error)
{
  const QsSamples *samples = reader->samples;

  if (index < reader->position) {
    g_rand_set_seed(reader->random, RANDOM_SEED);
    reader->position = 0;
  }
  for (; reader->position <= index; reader->position++) {
    g_ptr_array_set_size(tensors, 0);
    for (guint i = 0; i < samples->feeds->len; i++)
      if (!add_tensor(tensors,
                      qs_feed_make_random(qs_samples_feed(samples, i), reader->random, error)))
        return FALSE;
  }
  return TRUE;
}

GPtrArray *
qs_sample_reader_next(QsSampleReader *reader, GError **error)
{
  const QsSamples *samples = reader->samples;
  g_return_val_if_fail(reader->n_read < qs_samples_count(samples), NULL);

  g_autoptr(GPtrArray) tensors = g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);
  guint index = qs_samples_locate(samples, reader->n_read);
  if (!(samples->path ? read_stored : make_random)(reader, index, tensors, error))
    return NULL;
  reader->n_read++;
  return g_steal_pointer(&tensors);
}
