/* Opens samples, and tells whether they would come out the same again. */
#include "core/samples/decoder.h"
#include "core/samples/samples-private.h"

static gint64
count_classes(const QsGraph *graph)
{
  const QsValue *output = graph->outputs->len == 1 ? g_ptr_array_index(graph->outputs, 0) : NULL;
  const QsShape *shape = output ? &output->type.shape : &QS_SHAPE_UNKNOWN;
  gint64 last = shape->rank == 1 || shape->rank == 2 ? shape->dims[shape->rank - 1] : 0;
  return last > 1 ? last : 0;
}

/* Arrays hold a decoder's feeds themselves; all else is a prompt. */
static gboolean
holds_prompts(QsSamples *samples, const QsGraph *graph)
{
  g_autoptr(QsDecoder) decoder = qs_decoder_new(graph);

  if (!decoder || !(qs_decoder_takes_cache(decoder) || qs_decoder_needs_encoder(decoder)))
    return FALSE;

  const QsSampleSource *source = qs_samples_find_source(samples);
  return source && source != &qs_source_arrays &&
         (source == &qs_source_text || qs_decoder_needs_encoder(decoder));
}

static QsSamples *
new_at(const char *path, const QsGraph *graph, const QsSampleOptions *options, GError **error)
{
  QsSamples *samples = qs_samples_new(graph, error);

  if (!samples)
    return NULL;
  samples->path = g_strdup(path);
  if (options)
    samples->options = *options;
  samples->n_classes = count_classes(graph);
  return samples;
}

QsSamples *
qs_samples_open(const char *path, const QsGraph *graph, const QsSampleOptions *options,
                GError **error)
{
  g_return_val_if_fail(path != NULL && graph != NULL, NULL);

  g_autoptr(QsSamples) samples = new_at(path, graph, options, error);
  return samples && qs_samples_find_sets(samples, graph, error) ? g_steal_pointer(&samples) : NULL;
}

QsSamples *
qs_samples_open_for_model(const char *path, QsModel *model, const QsConfig *config,
                          const QsModelComputer *computer, GError **error)
{
  g_autoptr(QsSamples) samples = new_at(path, model->graph, &config->samples, error);

  if (!samples)
    return NULL;
  samples->places = (QsModelPlaces){g_strdup(model->path), g_strdup(config->reference)};
  qs_model_notes_free(samples->notes);
  samples->notes = qs_model_notes_new(model);

  gboolean ok =
      holds_prompts(samples, model->graph)
          ? qs_samples_open_steps(samples, model, config->reference_model, computer, error)
          : qs_samples_find_sets(samples, model->graph, error);
  return ok ? g_steal_pointer(&samples) : NULL;
}

QsSamples *
qs_samples_new_random(const QsGraph *graph, guint count, GError **error)
{
  g_return_val_if_fail(graph != NULL, NULL);

  g_autoptr(QsSamples) samples = qs_samples_new(graph, error);
  if (!samples)
    return NULL;
  samples->count = MAX(count, 1);
  samples->source = &qs_source_random;
  return samples->source->open(samples, graph, NULL, error) ? g_steal_pointer(&samples) : NULL;
}

QsPreparation
qs_samples_preparation(const QsSamples *samples)
{
  QsPreparation preparation = {
      samples->options, g_intern_string(samples->source->takes_path ? samples->source->name : ""),
      samples->image_shape};

  for (QsSampleOption i = 0; i < QS_N_SAMPLE_OPTIONS; i++) {
    const char *digest = samples->digests[i] || !samples->prompts ? samples->digests[i]
                                                                  : samples->prompts->digests[i];
    if (qs_sample_option_is_file(i))
      g_strlcpy(preparation.options.text[i], digest ? digest : "", QS_SAMPLE_OPTION_BYTES);
  }
  return preparation;
}

/* A file that cannot be found now says nothing, so a config exports without its tokenizer. */
gboolean
qs_preparation_option_fits(const QsPreparation *preparation, QsSampleOption option,
                           const QsModel *model, const QsConfig *config)
{
  const char *then = preparation->options.text[option];

  if (!qs_sample_option_is_file(option))
    return g_str_equal(then, config->samples.text[option]);
  if (!*then || !preparation->source)
    return TRUE;

  g_autofree char *path = qs_model_files_find(&(QsModelPlaces){model->path, config->reference},
                                              &config->samples, option);
  const char *now = path ? qs_file_digest(path) : NULL;
  return !now || g_str_equal(then, now);
}

static gboolean
reads_alike(const QsSampleSource *source, const QsPreparation *preparation, const QsModel *model,
            const QsConfig *config)
{
  /* A file that does not name its source is older than all but these two. */
  if (preparation->source ? !g_str_equal(preparation->source, source->name)
                          : source != &qs_source_images && source != &qs_source_arrays)
    return TRUE;
  if (source->reads_alike)
    return source->reads_alike(preparation, model, config);
  for (QsSampleOption i = 0; i < QS_N_SAMPLE_OPTIONS; i++)
    if ((source->options >> i & 1) && !qs_preparation_option_fits(preparation, i, model, config))
      return FALSE;
  return TRUE;
}

gboolean
qs_preparation_fits(const QsPreparation *preparation, const QsModel *model, const QsConfig *config)
{
  for (const QsSampleSource *const *row = qs_sample_sources; *row; row++)
    if (!reads_alike(*row, preparation, model, config))
      return FALSE;
  return reads_alike(&qs_source_steps, preparation, model, config);
}
