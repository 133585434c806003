#include "core/samples/samples-private.h"

#include "core/graph/counted.h"

#include <glib/gi18n-lib.h>

struct QsSampleReader {
  QsSamples *samples;
  guint n_read;
  gpointer cursor; /* (nullable): the source's own */
};

static void
clear_feed(gpointer data)
{
  g_free(((QsFeed *)data)->name);
}

static QsSamples *
new_samples(const QsGraph *graph, GError **error)
{
  g_autoptr(GPtrArray) values = qs_graph_list_feeds(graph);
  g_autoptr(QsSamples) samples = g_atomic_rc_box_new0(QsSamples);
  samples->feeds = g_array_new(FALSE, FALSE, sizeof(QsFeed));
  samples->sets = g_ptr_array_new_with_free_func((GDestroyNotify)qs_sample_set_free);
  samples->image_shape = QS_SHAPE_UNKNOWN;
  g_array_set_clear_func(samples->feeds, clear_feed);

  for (guint i = 0; i < values->len; i++) {
    const QsValue *value = g_ptr_array_index(values, i);
    if (qs_dtype_bits(value->type.dtype) == 0)
      return QS_FAIL_NULL(
          error, QS_ERROR_UNSUPPORTED,
          _("The model’s input “%s” is not a tensor of numbers, so it cannot be fed."),
          value->name);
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

QsSamples *
qs_samples_open(const char *path, const QsGraph *graph, const QsSampleOptions *options,
                GError **error)
{
  g_return_val_if_fail(path != NULL && graph != NULL, NULL);

  g_autoptr(QsSamples) samples = new_samples(graph, error);
  if (!samples)
    return NULL;
  samples->path = g_strdup(path);
  if (options)
    samples->options = *options;
  samples->n_classes = count_classes(graph);
  return qs_samples_find_sets(samples, graph, error) ? g_steal_pointer(&samples) : NULL;
}

QsSamples *
qs_samples_new_random(const QsGraph *graph, guint count, GError **error)
{
  g_return_val_if_fail(graph != NULL, NULL);

  g_autoptr(QsSamples) samples = new_samples(graph, error);
  if (!samples)
    return NULL;
  samples->count = MAX(count, 1);
  samples->source = &qs_source_random;
  return samples->source->open(samples, graph, NULL, error) ? g_steal_pointer(&samples) : NULL;
}

/* Returns: (transfer full): a copy that shares the lists */
static QsSamples *
derive(const QsSamples *samples)
{
  QsSamples *copy = g_atomic_rc_box_dup(sizeof *samples, (QsSamples *)samples);
  copy->whole = qs_samples_ref(samples->whole ? samples->whole : (QsSamples *)samples);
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
    g_array_append_val(part->subset, (guint){qs_samples_original_index(samples, indices[i])});
  return part;
}

QsSamples *
qs_samples_with_labels(const QsSamples *samples, const char *path, GError **error)
{
  g_return_val_if_fail(samples->source->takes_path && path != NULL, NULL);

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
  return g_array_index(samples->labels, guint, qs_samples_original_index(samples, index));
}

static void
clear_samples(QsSamples *samples)
{
  g_clear_pointer(&samples->subset, g_array_unref);
  g_clear_pointer(&samples->labels, g_array_unref);
  if (samples->whole) {
    qs_samples_unref(samples->whole);
    return;
  }
  if (samples->state)
    samples->source->free_state(samples->state);
  g_free(samples->path);
  g_free(samples->reading);
  g_array_unref(samples->feeds);
  g_ptr_array_unref(samples->sets);
}

QS_DEFINE_COUNTED(QsSamples, qs_samples, clear_samples)

guint
qs_samples_count(const QsSamples *samples)
{
  return samples->subset ? samples->subset->len : samples->count;
}

gboolean
qs_samples_are_random(const QsSamples *samples)
{
  return !samples->source->takes_path;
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
  return samples->subset ? g_array_index(samples->subset, guint, index) : index;
}

char *
qs_describe_sample(const QsSamples *samples, guint index)
{
  guint original = qs_samples_original_index(samples, index);

  if (qs_samples_are_random(samples))
    return g_strdup(_("a sample of random numbers"));

  const QsSampleSet *set = samples->sets->pdata[qs_samples_find_set(samples, original)];
  if (set->count == 1 && *set->name)
    return g_strdup_printf(_("sample %u (counted from 0) of “%s”, “%s”"), original, samples->path,
                           set->name);
  return g_strdup_printf(_("sample %u (counted from 0) of “%s”"), original, samples->path);
}

QsPreparation
qs_samples_preparation(const QsSamples *samples)
{
  return (QsPreparation){samples->options,
                         g_intern_string(samples->source->takes_path ? samples->source->name : ""),
                         samples->image_shape};
}

static gboolean
reads_alike(const QsSampleSource *source, const QsPreparation *preparation, const QsGraph *graph,
            const QsSampleOptions *options)
{
  if (source->reads_alike)
    return source->reads_alike(preparation, graph, options);
  for (QsSampleOption i = 0; i < QS_N_SAMPLE_OPTIONS; i++)
    if ((source->options >> i & 1) && !g_str_equal(preparation->options.text[i], options->text[i]))
      return FALSE;
  return TRUE;
}

gboolean
qs_preparation_fits(const QsPreparation *preparation, const QsGraph *graph,
                    const QsSampleOptions *options)
{
  for (const QsSampleSource *const *row = qs_sample_sources; *row; row++)
    if ((!preparation->source || g_str_equal(preparation->source, (*row)->name)) &&
        !reads_alike(*row, preparation, graph, options))
      return FALSE;
  return TRUE;
}

QsSampleReader *
qs_sample_reader_new(QsSamples *samples)
{
  return g_memdup2(&(QsSampleReader){qs_samples_ref(samples)}, sizeof(QsSampleReader));
}

void
qs_sample_reader_free(QsSampleReader *reader)
{
  if (reader->cursor)
    reader->samples->source->free_cursor(reader->cursor);
  qs_samples_unref(reader->samples);
  g_free(reader);
}

GPtrArray *
qs_sample_reader_next(QsSampleReader *reader, GError **error)
{
  const QsSamples *samples = reader->samples;
  g_return_val_if_fail(reader->n_read < qs_samples_count(samples), NULL);

  g_autoptr(GPtrArray) tensors = qs_tensor_list_new();
  guint index = qs_samples_original_index(samples, reader->n_read);
  if (!samples->source->read(samples, index, &reader->cursor, tensors, error))
    return NULL;
  reader->n_read++;
  return g_steal_pointer(&tensors);
}
