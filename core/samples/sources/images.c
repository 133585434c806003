/* Samples from image files, one from each. */
#include "core/samples/images/image-recipe.h"
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>

static gboolean
takes(const QsSamples *samples, const char *path)
{
  if (samples->feeds->len == 0 || g_file_test(path, G_FILE_TEST_IS_DIR))
    return FALSE;
  if (g_str_equal(path, samples->path))
    return qs_is_image_name(path) ? g_file_test(path, G_FILE_TEST_EXISTS)
                                  : !qs_is_array_name(path) && qs_starts_like_image(path);
  /* In a folder, another suffix is believed: a backup or a camera's raw file starts like an image
   * too. */
  return qs_is_image_name(path) || (!*qs_path_suffix(path) && qs_starts_like_image(path));
}

static gboolean
open_images(QsSamples *samples, const QsGraph *graph, const GPtrArray *paths, GError **error)
{
  if (samples->feeds->len != 1)
    return QS_FAIL(
        error, QS_ERROR_DATA,
        _("The model has %u inputs, so it cannot be fed the images of “%s”. Give it an .npz "
          "with an array for each."),
        samples->feeds->len, samples->path);

  const QsFeed *feed = qs_samples_feed(samples, 0);
  QsImageRecipe *recipe = samples->state = g_new(QsImageRecipe, 1);
  if (!qs_image_recipe_init(recipe, feed->name, &feed->type, &samples->options, error)) {
    g_prefix_error(error, _("Cannot use the images of “%s”. "), samples->path);
    return FALSE;
  }
  for (guint i = 0; i < paths->len; i++)
    samples->count += qs_samples_begin_set(samples, paths->pdata[i])->count;
  samples->reading = qs_image_recipe_describe(recipe);
  samples->stacked = recipe->rank < 4;
  samples->image_shape = feed->type.shape;
  for (int i = 0; i < feed->type.shape.rank; i++)
    samples->image_shape.dims[i] = MAX(feed->type.shape.dims[i], -1);
  return TRUE;
}

static gboolean
read_image(const QsSamples *samples, guint index, gpointer *cursor, GPtrArray *tensors,
           GError **error)
{
  const QsSampleSet *set = samples->sets->pdata[index];
  g_autofree char *path = g_build_filename(samples->path, set->name, NULL);

  return qs_add_feed(tensors, qs_image_recipe_apply(samples->state, path, error));
}

/* A size that is free now takes the images as they were, so a config needs no --shape to export. */
static gboolean
reads_alike(const QsPreparation *preparation, const QsGraph *graph, const QsSampleOptions *options)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(graph);

  if (feeds->len != 1)
    return TRUE;

  const QsValue *input = feeds->pdata[0];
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

const QsSampleSource qs_source_images = {
    .name = "images",
    .takes_path = TRUE,
    .options = 1 << QS_SAMPLE_PRESET | 1 << QS_SAMPLE_RESIZE | 1 << QS_SAMPLE_CROP |
               1 << QS_SAMPLE_INTERPOLATION | 1 << QS_SAMPLE_PIXEL_RANGE | 1 << QS_SAMPLE_MEAN |
               1 << QS_SAMPLE_STD | 1 << QS_SAMPLE_LAYOUT | 1 << QS_SAMPLE_CHANNEL_ORDER,
    .takes = takes,
    .open = open_images,
    .free_state = g_free,
    .read = read_image,
    .reads_alike = reads_alike,
};
