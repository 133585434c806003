#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>

gboolean
qs_dtype_is_plain_number(QsDtype dtype)
{
  guint bits = qs_dtype_bits(dtype);
  return dtype == QS_DTYPE_BOOL || (qs_dtype_is_integer(dtype) && bits >= 8) ||
         (qs_dtype_is_float(dtype) && bits >= 16);
}

static void
clear_feed(gpointer data)
{
  g_free(((QsFeed *)data)->name);
}

static QsSamples *
new_samples(const GPtrArray *values, GError **error)
{
  g_autoptr(QsSamples) samples = g_atomic_rc_box_new0(QsSamples);
  samples->feeds = g_array_new(FALSE, FALSE, sizeof(QsFeed));
  samples->sets = g_ptr_array_new_with_free_func((GDestroyNotify)qs_sample_set_free);
  g_array_set_clear_func(samples->feeds, clear_feed);

  for (guint i = 0; i < values->len; i++) {
    const QsValue *value = g_ptr_array_index(values, i);
    if (qs_dtype_bits(value->type.dtype) == 0) {
      g_set_error(error, QS_ERROR, QS_ERROR_UNSUPPORTED,
                  _("The model’s input “%s” is not a tensor of numbers, so it cannot be fed."),
                  value->name);
      return NULL;
    }
    QsFeed feed = {.name = g_strdup(value->name), .type = value->type};
    g_array_append_val(samples->feeds, feed);
  }
  return g_steal_pointer(&samples);
}

static gint64
count_classes(const QsGraph *graph)
{
  const QsValue *output = graph->outputs->len == 1 ? g_ptr_array_index(graph->outputs, 0) : NULL;
  const QsShape *shape = output ? &output->type.shape : &QS_SHAPE_UNKNOWN;
  gint64 last = shape->rank == 1 || shape->rank == 2 ? shape->dims[shape->rank - 1] : 0;
  return last > 1 ? last : 0;
}

static gboolean
splits_first_axis(const QsGraph *graph, const QsSampleOptions *options)
{
  const char *first_axis = options->text[QS_SAMPLE_FIRST_AXIS];

  return *first_axis ? g_str_equal(first_axis, "batch") : qs_graph_has_batch_axis(graph);
}

QsSamples *
qs_samples_open(const char *path, const QsGraph *graph, const QsSampleOptions *options,
                GError **error)
{
  g_return_val_if_fail(path != NULL && graph != NULL, NULL);

  g_autoptr(GPtrArray) values = qs_graph_list_feeds(graph);
  g_autoptr(QsSamples) samples = new_samples(values, error);
  if (!samples)
    return NULL;
  samples->path = g_strdup(path);
  if (options)
    samples->options = *options;
  samples->has_batch_axis = splits_first_axis(graph, &samples->options);
  samples->n_classes = count_classes(graph);
  return qs_samples_find_sets(samples, error) ? g_steal_pointer(&samples) : NULL;
}

QsSamples *
qs_samples_new_random(const QsGraph *graph, guint count, GError **error)
{
  g_return_val_if_fail(graph != NULL, NULL);

  g_autoptr(GPtrArray) values = qs_graph_list_feeds(graph);
  g_autoptr(QsSamples) samples = new_samples(values, error);
  if (!samples)
    return NULL;
  samples->count = MAX(count, 1);
  for (guint i = 0; i < values->len; i++)
    if (!qs_feed_plan_random(qs_samples_feed(samples, i), g_ptr_array_index(values, i), error))
      return NULL;
  return g_steal_pointer(&samples);
}

/* Returns: (transfer full): a copy that shares the lists */
static QsSamples *
derive(const QsSamples *samples)
{
  QsSamples *copy = g_atomic_rc_box_dup(sizeof *samples, (QsSamples *)samples);
  copy->path = g_strdup(samples->path);
  copy->reading = g_strdup(samples->reading);
  g_array_ref(copy->feeds);
  g_ptr_array_ref(copy->sets);
  if (copy->subset)
    g_array_ref(copy->subset);
  if (copy->labels)
    g_array_ref(copy->labels);
  return copy;
}

QsSamples *
qs_samples_subset(const QsSamples *samples, const guint *indices, guint count)
{
  g_return_val_if_fail(count > 0, NULL);
  for (guint i = 0; i < count; i++)
    g_return_val_if_fail(indices[i] < qs_samples_count(samples), NULL);

  QsSamples *part = derive(samples);
  g_clear_pointer(&part->subset, g_array_unref);
  part->subset = g_array_sized_new(FALSE, FALSE, sizeof(guint), count);
  for (guint i = 0; i < count; i++)
    g_array_append_val(part->subset, (guint){qs_samples_locate(samples, indices[i])});
  return part;
}

QsSamples *
qs_samples_with_labels(const QsSamples *samples, const char *path, GError **error)
{
  g_return_val_if_fail(samples->path != NULL && path != NULL, NULL);

  GArray *labels = qs_labels_read(samples, path, error);
  if (!labels)
    return NULL;
  QsSamples *labelled = derive(samples);
  g_clear_pointer(&labelled->labels, g_array_unref);
  labelled->labels = labels;
  return labelled;
}

gboolean
qs_samples_have_labels(const QsSamples *samples)
{
  return samples->labels != NULL;
}

guint
qs_samples_label(const QsSamples *samples, guint index)
{
  g_return_val_if_fail(samples->labels && index < qs_samples_count(samples), 0);
  return g_array_index(samples->labels, guint, qs_samples_locate(samples, index));
}

QsSamples *
qs_samples_ref(QsSamples *samples)
{
  return g_atomic_rc_box_acquire(samples);
}

static void
clear_samples(gpointer data)
{
  QsSamples *samples = data;
  g_free(samples->path);
  g_free(samples->reading);
  g_clear_pointer(&samples->subset, g_array_unref);
  g_clear_pointer(&samples->labels, g_array_unref);
  g_array_unref(samples->feeds);
  g_ptr_array_unref(samples->sets);
}

void
qs_samples_unref(QsSamples *samples)
{
  g_atomic_rc_box_release_full(samples, clear_samples);
}

guint
qs_samples_count(const QsSamples *samples)
{
  return samples->subset ? samples->subset->len : samples->count;
}

const char *
qs_samples_path(const QsSamples *samples)
{
  return samples->path;
}

gboolean
qs_samples_are_stacked(const QsSamples *samples)
{
  return samples->stacked;
}

const char *
qs_samples_reading(const QsSamples *samples)
{
  return samples->reading;
}

guint
qs_samples_original_index(const QsSamples *samples, guint index)
{
  return qs_samples_locate(samples, index);
}

char *
qs_describe_sample(const QsSamples *samples, guint index)
{
  guint original = qs_samples_locate(samples, index);

  if (!samples->path)
    return g_strdup(_("a sample of random numbers"));
  for (guint i = 0; i < samples->sets->len; i++) {
    const QsSampleSet *set = samples->sets->pdata[i];
    if (set->first == original && set->count == 1 && *set->name)
      return g_strdup_printf(_("sample %u (counted from 0) of “%s”, “%s”"), original, samples->path,
                             set->name);
  }
  return g_strdup_printf(_("sample %u (counted from 0) of “%s”"), original, samples->path);
}

QsPreparation
qs_samples_preparation(const QsSamples *samples)
{
  QsPreparation preparation = {samples->options, .image_shape = QS_SHAPE_UNKNOWN};

  for (guint i = 0; i < samples->sets->len; i++) {
    gboolean is_image = ((const QsSampleSet *)samples->sets->pdata[i])->arrays == NULL;
    preparation.has_images |= is_image;
    preparation.has_arrays |= !is_image;
  }
  if (!preparation.has_images)
    return preparation;

  QsShape *shape = &preparation.image_shape;
  *shape = qs_samples_feed(samples, 0)->type.shape;
  for (int i = 0; i < shape->rank; i++)
    shape->dims[i] = MAX(shape->dims[i], -1);
  return preparation;
}

/* A size that is free now takes the images as they were, so a config needs no --shape to export. */
static gboolean
images_fit(const QsPreparation *preparation, const QsValue *input, const QsSampleOptions *options)
{
  QsType then = input->type, now = input->type;
  QsImageRecipe old, new;

  if (preparation->image_shape.rank >= 0)
    then.shape = preparation->image_shape;
  if (now.shape.rank < 0)
    now.shape = then.shape;
  for (int i = 0; now.shape.rank == then.shape.rank && i < now.shape.rank; i++)
    if (now.shape.dims[i] < 0)
      now.shape.dims[i] = then.shape.dims[i];
  /* Only a file that does not tell can speak of images for an input that takes none. */
  return !qs_image_recipe_init(&old, input->name, &then, &preparation->options, NULL) ||
         (qs_image_recipe_init(&new, input->name, &now, options, NULL) &&
          qs_image_recipes_equal(&old, &new));
}

gboolean
qs_preparation_fits(const QsPreparation *preparation, const QsGraph *graph,
                    const QsSampleOptions *options)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(graph);
  gboolean splits_alike =
      splits_first_axis(graph, &preparation->options) == splits_first_axis(graph, options);

  for (guint i = 0; preparation->has_arrays && !splits_alike && i < feeds->len; i++) {
    const QsShape *shape = &((const QsValue *)feeds->pdata[i])->type.shape;
    if (shape->rank < 0 || (shape->rank > 0 && shape->dims[0] < 0))
      return FALSE;
  }
  return !preparation->has_images || feeds->len != 1 ||
         images_fit(preparation, feeds->pdata[0], options);
}
