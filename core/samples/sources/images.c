/* Samples from image files, one from each. */
#include "core/samples/images/image-defaults.h"
#include "core/samples/images/image-recipe.h"
#include "core/samples/images/tensor-picture.h"
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>

#define SIDE_BITS 16

typedef struct {
  QsImageRecipe recipe;
  guint feed;   /* that takes the image; the others are masks */
  guint *sizes; /* atomic: each photo's width above its height, or 0 until it has been read */
} Images;

static void
free_images(gpointer images)
{
  g_free(((Images *)images)->sizes);
  g_free(images);
}

/* Such as DETR's, which marks the pixels that are not padding. */
static gboolean
is_mask(const char *name, const QsType *type)
{
  return g_str_equal(name, "pixel_mask") && type->shape.rank == 3 &&
         qs_dtype_is_plain_number(type->dtype);
}

/* Returns: the place among the graph's feeds, or -1 if there is not exactly one for an image */
static int
find_feed(const GPtrArray *feeds)
{
  int found = -1, count = 0;

  for (guint i = 0; i < feeds->len; i++) {
    const QsValue *feed = feeds->pdata[i];
    if (feeds->len == 1 || !is_mask(feed->name, &feed->type)) {
      found = (int)i;
      count++;
    }
  }
  return count == 1 ? found : -1;
}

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
plan(QsSamples *samples, const QsGraph *graph, Images *images, GError **error)
{
  const QsFeed *feed = qs_samples_feed(samples, images->feed);
  const QsImageModel model = {graph, samples->notes, &samples->places, &feed->type};
  g_autoptr(QsImageDefaults) defaults = qs_image_defaults_new(&model, &samples->options, error);

  if (!defaults ||
      !qs_image_recipe_init(&images->recipe, feed->name, &feed->type, &defaults->options, error))
    return FALSE;

  g_autofree char *steps = qs_image_recipe_describe(&images->recipe);
  g_autofree char *whole = g_strjoin(" ", steps, defaults->reason, NULL);
  g_autofree char *layout =
      defaults->layout ? g_strdup_printf(_("The outputs fit the layout “%s”."), defaults->layout)
                       : NULL;
  samples->reading = g_strjoin(" ", whole, layout, NULL);
  samples->n_classes = defaults->is_detector ? 0 : samples->n_classes;
  /* So a calibration records all that had a say. */
  samples->options = defaults->options;
  if (defaults->file)
    g_free(qs_samples_use_file(samples, QS_SAMPLE_PREPROCESSOR));
  return TRUE;
}

static gboolean
open_images(QsSamples *samples, const QsGraph *graph, const GPtrArray *paths, GError **error)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(graph);
  int place = find_feed(feeds);

  if (place < 0)
    return QS_FAIL(
        error, QS_ERROR_DATA,
        _("The model has %u inputs, so it cannot be fed the images of “%s”. Give it an .npz "
          "with an array for each."),
        samples->feeds->len, samples->path);

  const QsShape *shape = &qs_samples_feed(samples, place)->type.shape;
  Images *images = samples->state = g_new(Images, 1);
  *images = (Images){.feed = (guint)place, .sizes = g_new0(guint, paths->len)};
  if (!plan(samples, graph, images, error)) {
    g_prefix_error(error, _("Cannot use the images of “%s”. "), samples->path);
    return FALSE;
  }
  for (guint i = 0; i < paths->len; i++)
    samples->count += qs_samples_begin_set(samples, paths->pdata[i])->count;
  samples->stacked = images->recipe.rank < 4;
  samples->image_shape = *shape;
  for (int i = 0; i < shape->rank; i++)
    samples->image_shape.dims[i] = MAX(shape->dims[i], -1);
  return TRUE;
}

static QsImage *
read_photo(const QsSamples *samples, guint index, const char *path, GError **error)
{
  const Images *images = samples->state;
  QsImage *image = qs_image_read(path, images->recipe.n_channels, error);

  if (image)
    g_atomic_int_set(&images->sizes[index],
                     (guint)image->width << SIDE_BITS | (guint)image->height);
  return image;
}

static QsTensor *
make_mask(const QsType *type, const QsFrame *frame, GError **error)
{
  QsShape shape = QS_SHAPE(1, frame->input[1], frame->input[0]);

  for (int i = 0; i < shape.rank; i++)
    shape.dims[i] = type->shape.dims[i] < 0 ? shape.dims[i] : type->shape.dims[i];

  QsTensor *mask = qs_tensor_new(type->dtype, &shape, error);
  for (gsize i = 0; mask && i < mask->count; i++)
    qs_tensor_set(mask, i, 1);
  return mask;
}

static gboolean
read_image(const QsSamples *samples, guint index, gpointer *cursor, GPtrArray *tensors,
           GError **error)
{
  const Images *images = samples->state;
  g_autofree char *path = qs_samples_dup_set_path(samples, index);
  g_autoptr(QsImage) image = read_photo(samples, index, path, error);

  if (!image)
    return FALSE;

  QsFrame frame = qs_image_recipe_frame(&images->recipe, image->width, image->height);
  for (guint i = 0; i < samples->feeds->len; i++)
    if (!qs_add_feed(tensors, i == images->feed
                                  ? qs_image_recipe_apply(&images->recipe, image, path, error)
                                  : make_mask(&qs_samples_feed(samples, i)->type, &frame, error)))
      return FALSE;
  return TRUE;
}

static gboolean
get_frame(const QsSamples *samples, guint index, QsFrame *frame, GError **error)
{
  const Images *images = samples->state;

  if (g_atomic_int_get(&images->sizes[index]) == 0) {
    g_autofree char *path = qs_samples_dup_set_path(samples, index);
    g_autoptr(QsImage) image = read_photo(samples, index, path, error);
    if (!image)
      return FALSE;
  }

  guint size = (guint)g_atomic_int_get(&images->sizes[index]);
  *frame =
      qs_image_recipe_frame(&images->recipe, (int)(size >> SIDE_BITS), (int)(size & G_MAXUINT16));
  return TRUE;
}

static void
list_options(const QsSamples *samples, QsSampleOptions *options)
{
  qs_image_recipe_list_options(&((const Images *)samples->state)->recipe, options);
}

/* Returns: (transfer full) (nullable) */
static QsImageDefaults *
find_defaults(const QsModel *model, const QsConfig *config, const QsType *input)
{
  g_autoptr(QsModelNotes) notes = qs_model_notes_new(model);
  const QsModelPlaces places = {model->path, config->reference};

  return qs_image_defaults_new(&(QsImageModel){model->graph, notes, &places, input},
                               &config->samples, NULL);
}

void
qs_add_image_defaults(const QsModel *model, QsConfig *config)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(model->graph);
  int place = find_feed(feeds);
  g_autoptr(QsImageDefaults) defaults =
      place < 0 ? NULL
                : find_defaults(model, config, &((const QsValue *)feeds->pdata[place])->type);

  if (defaults)
    config->samples = defaults->options;
}

/* A size that is free now takes the images as they were, so a config needs no --shape to export.
 * Nor does it need the file that had a say. */
static gboolean
reads_alike(const QsPreparation *preparation, const QsModel *model, const QsConfig *config)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(model->graph);
  int place = find_feed(feeds);

  if (place < 0)
    return TRUE;

  const QsValue *input = feeds->pdata[place];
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
  if (!qs_image_recipe_init(&old, input->name, &then, &preparation->options, NULL))
    return TRUE;

  g_autoptr(QsImageDefaults) defaults = find_defaults(model, config, &now);
  if (!defaults)
    return FALSE;

  gboolean lacks_file = *preparation->options.text[QS_SAMPLE_PREPROCESSOR] && !defaults->file &&
                        !*config->samples.text[QS_SAMPLE_PRESET];
  gboolean lacks_shape = defaults->is_detector && !config->samples.ignores_model &&
                         qs_shape_is_static(&now.shape) && !qs_shape_is_static(&input->type.shape);
  if (lacks_file || lacks_shape) {
    defaults->options = preparation->options;
    qs_sample_options_merge(&defaults->options, &config->samples);
  }
  return qs_image_recipe_init(&new, input->name, &now, &defaults->options, NULL) &&
         qs_image_recipes_equal(&old, &new);
}

static QsImage *
draw(const QsSamples *samples, const GPtrArray *feeds)
{
  const Images *images = samples->state;

  return qs_image_recipe_undo(&images->recipe, feeds->pdata[images->feed], QS_MAX_PICTURE_SIDE);
}

const QsSampleSource qs_source_images = {
    .name = "images",
    .takes_path = TRUE,
    .options = 1 << QS_SAMPLE_PRESET | 1 << QS_SAMPLE_PREPROCESSOR | 1 << QS_SAMPLE_FIT |
               1 << QS_SAMPLE_RESIZE | 1 << QS_SAMPLE_MAX_SIDE | 1 << QS_SAMPLE_CROP |
               1 << QS_SAMPLE_INTERPOLATION | 1 << QS_SAMPLE_PIXEL_RANGE | 1 << QS_SAMPLE_MEAN |
               1 << QS_SAMPLE_STD | 1 << QS_SAMPLE_LAYOUT | 1 << QS_SAMPLE_CHANNEL_ORDER,
    .takes = takes,
    .open = open_images,
    .free_state = free_images,
    .read = read_image,
    .get_frame = get_frame,
    .list_options = list_options,
    .reads_alike = reads_alike,
    .draw = draw,
};
