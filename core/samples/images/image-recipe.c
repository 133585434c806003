#include "core/samples/images/image-recipe.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define USUAL_SIDE 224

typedef struct {
  const char *name;
  double crop_share; /* of the shorter side; 0 if the preset says nothing about sizes */
  QsFilter filter;
  gboolean is_bgr;
  double white;
  double mean[3]; /* of red, green and blue, as is @std */
  double std[3];
} Preset;

static const Preset presets[] = {
    {"imagenet", 0.875, QS_FILTER_BILINEAR, FALSE, 1, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}},
    {"clip",
     1,
     QS_FILTER_BICUBIC,
     FALSE,
     1,
     {0.48145466, 0.4578275, 0.40821073},
     {0.26862954, 0.26130258, 0.27577711}},
    {"caffe", 0.875, QS_FILTER_BILINEAR, TRUE, 255, {123.68, 116.779, 103.939}, {1, 1, 1}},
    {"unit", 0, QS_FILTER_BILINEAR, FALSE, 1, {0, 0, 0}, {1, 1, 1}},
    {"signed", 0, QS_FILTER_BILINEAR, FALSE, 1, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    {"raw", 0, QS_FILTER_BILINEAR, FALSE, 255, {0, 0, 0}, {1, 1, 1}},
};

static const char *const filter_names[] = {"bilinear", "bicubic", "nearest"};

G_GNUC_PRINTF(4, 5)
static gboolean
refuse(const char *name, const QsType *type, GError **error, const char *format, ...)
{
  g_autofree char *takes = qs_type_to_string(type);
  va_list arguments;

  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(QS_ERROR, QS_ERROR_DATA, format, arguments));
  va_end(arguments);
  g_prefix_error(error, _("The input “%s” takes %s. "), name, takes);
  return FALSE;
}

static gboolean
counts_channels(gint64 dim)
{
  return dim == 1 || dim == 3 || dim == QS_MAX_CHANNELS;
}

/* @sides: (out): the input's height and width */
static gboolean
find_layout(QsImageRecipe *recipe, const QsShape *shape, const char *layout, gint64 sides[2])
{
  if (shape->rank < 2 || shape->rank > 4 || (shape->rank == 4 && shape->dims[0] > 1))
    return FALSE;

  const gint64 *end = shape->dims + shape->rank;
  gint64 first = shape->rank > 2 ? end[-3] : 1;
  /* Three axes may also be a batch of grey images. */
  if (shape->rank == 3 && first < 0 && !counts_channels(end[-1]))
    first = 1;
  recipe->has_channel_axis = shape->rank > 2;
  recipe->channels_last =
      recipe->has_channel_axis &&
      (*layout ? g_str_equal(layout, "nhwc") : !counts_channels(first) && counts_channels(end[-1]));

  gint64 channels = recipe->channels_last ? end[-1] : first;
  recipe->n_channels = counts_channels(channels) ? (int)channels : 3;
  sides[0] = end[-2 - recipe->channels_last];
  sides[1] = end[-1 - recipe->channels_last];
  return (channels < 0 || counts_channels(channels)) && sides[0] != 0 && sides[1] != 0 &&
         MAX(sides[0], sides[1]) <= QS_MAX_IMAGE_SIDE;
}

/* Returns: (nullable): NULL for one that is not for images */
static const Preset *
choose_preset(const QsImageRecipe *recipe, const QsSampleOptions *options)
{
  const char *name = options->text[QS_SAMPLE_PRESET];
  gboolean has_own_numbers = *options->text[QS_SAMPLE_MEAN] || *options->text[QS_SAMPLE_STD] ||
                             *options->text[QS_SAMPLE_PIXEL_RANGE];
  gsize i = 0;

  if (!*name)
    name = !qs_dtype_is_float(recipe->dtype)             ? "raw"
           : recipe->n_channels == 3 && !has_own_numbers ? "imagenet"
                                                         : "unit";
  while (i < G_N_ELEMENTS(presets) && !g_str_equal(presets[i].name, name))
    i++;
  return i < G_N_ELEMENTS(presets) ? &presets[i] : NULL;
}

/* Returns: FALSE if the crop is not what the input takes */
static gboolean
plan_sizes(QsImageRecipe *recipe, const Preset *preset, const QsSampleOptions *options,
           const gint64 sides[2])
{
  double resize[QS_MAX_CHANNELS], crop[QS_MAX_CHANNELS];
  guint n_resize = qs_sample_options_numbers(options, QS_SAMPLE_RESIZE, resize);
  guint n_crop = qs_sample_options_numbers(options, QS_SAMPLE_CROP, crop);
  gboolean is_usual = preset->crop_share > 0 && n_resize == 0 && sides[0] < 0 && sides[1] < 0;

  for (guint i = 0; i < 2; i++) {
    recipe->resized[i] = n_resize == 2 ? (int)resize[i] : 0;
    recipe->crop[i] = n_crop > 0 ? (int)crop[i % n_crop]
                      : is_usual ? USUAL_SIDE
                                 : (int)MAX(sides[i], 0);
    if (sides[i] > 0 && recipe->crop[i] != sides[i])
      return FALSE;
  }
  if (n_resize == 1)
    recipe->shorter_side = (int)resize[0];
  else if (n_resize == 0 && preset->crop_share > 0 && recipe->crop[0] == recipe->crop[1])
    recipe->shorter_side = (int)(recipe->crop[0] / preset->crop_share);
  return TRUE;
}

/* Returns: FALSE if their number does not fit. @largest: (inout): of those that the user gave */
static gboolean
plan_numbers(const QsImageRecipe *recipe, const QsSampleOptions *options, QsSampleOption option,
             const double *of_preset, double *numbers, double *largest)
{
  double given[QS_MAX_CHANNELS];
  guint count = qs_sample_options_numbers(options, option, given);

  for (int i = 0; i < recipe->n_channels; i++) {
    if (count > 0) {
      numbers[i] = given[i % count];
      *largest = MAX(*largest, numbers[i]);
    } else if (recipe->n_channels == 1) {
      numbers[i] = (of_preset[0] + of_preset[1] + of_preset[2]) / 3;
    } else {
      numbers[i] = i < 3 ? of_preset[recipe->is_bgr ? 2 - i : i] : option == QS_SAMPLE_STD;
    }
  }
  return count <= 1 || (int)count == recipe->n_channels;
}

gboolean
qs_image_recipe_init(QsImageRecipe *recipe, const char *name, const QsType *type,
                     const QsSampleOptions *options, GError **error)
{
  const QsShape *shape = type->shape.rank < 0 ? &QS_SHAPE(1, -1, -1, -1) : &type->shape;
  const char *order = options->text[QS_SAMPLE_CHANNEL_ORDER];
  const char *white = options->text[QS_SAMPLE_PIXEL_RANGE];
  gint64 sides[2];
  double largest = 0;

  *recipe = (QsImageRecipe){.dtype = type->dtype, .rank = shape->rank};
  if (!find_layout(recipe, shape, options->text[QS_SAMPLE_LAYOUT], sides) ||
      qs_dtype_bits(type->dtype) < 8 || type->dtype == QS_DTYPE_BOOL)
    return refuse(name, type, error,
                  *options->text[QS_SAMPLE_LAYOUT]
                      ? _("In the given layout, that is not one image with 1, 3 or 4 channels.")
                      : _("That is not one image with 1, 3 or 4 channels, so give it arrays."));

  const Preset *preset = choose_preset(recipe, options);
  if (!preset)
    return refuse(name, type, error, _("The preset “%s” is not for images."),
                  options->text[QS_SAMPLE_PRESET]);
  recipe->is_bgr = recipe->n_channels > 1 && (*order ? g_str_equal(order, "bgr") : preset->is_bgr);
  recipe->filter = preset->filter;
  for (guint i = 0; i < G_N_ELEMENTS(filter_names); i++)
    if (g_str_equal(filter_names[i], options->text[QS_SAMPLE_INTERPOLATION]))
      recipe->filter = i;
  if (!plan_sizes(recipe, preset, options, sides))
    return refuse(name, type, error, _("A crop of %s does not fit it."),
                  options->text[QS_SAMPLE_CROP]);
  if (!plan_numbers(recipe, options, QS_SAMPLE_MEAN, preset->mean, recipe->mean, &largest) ||
      !plan_numbers(recipe, options, QS_SAMPLE_STD, preset->std, recipe->std, &largest))
    return refuse(name, type, error,
                  _("The mean and the deviation need one number, or one per channel."));

  /* A mean such as 127.5 can only be meant for pixels up to 255. */
  gboolean is_in_bytes = largest > 1 && !*options->text[QS_SAMPLE_PRESET];
  recipe->white = *white ? g_ascii_strtod(white, NULL) : is_in_bytes ? G_MAXUINT8 : preset->white;
  return TRUE;
}

gboolean
qs_image_recipes_equal(const QsImageRecipe *a, const QsImageRecipe *b)
{
  for (int i = 0; i < QS_MAX_CHANNELS; i++)
    if (a->mean[i] != b->mean[i] || a->std[i] != b->std[i])
      return FALSE;
  return a->n_channels == b->n_channels && a->channels_last == b->channels_last &&
         a->is_bgr == b->is_bgr && a->filter == b->filter && a->shorter_side == b->shorter_side &&
         memcmp(a->resized, b->resized, sizeof a->resized) == 0 &&
         memcmp(a->crop, b->crop, sizeof a->crop) == 0 && a->white == b->white;
}

static void
append_numbers(GString *text, const char *label, const double *numbers, int count)
{
  g_string_append_printf(text, "; %s", label);
  for (int i = 0; i < count; i++) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, " %s", g_ascii_formatd(digits, sizeof digits, "%g", numbers[i]));
  }
}

char *
qs_image_recipe_describe(const QsImageRecipe *recipe)
{
  GString *text = g_string_new(NULL);
  const char *filter = filter_names[recipe->filter];

  g_string_printf(text, _("Images were read as %s%s"),
                  recipe->n_channels == 1 ? _("grey")
                  : recipe->is_bgr        ? "BGR"
                                          : "RGB",
                  recipe->n_channels == QS_MAX_CHANNELS ? "A" : "");
  if (recipe->shorter_side > 0)
    g_string_append_printf(text, _("; shorter side resized to %d (%s)"), recipe->shorter_side,
                           filter);
  else if (recipe->resized[0] > 0)
    g_string_append_printf(text, _("; resized to %d×%d (%s)"), recipe->resized[0],
                           recipe->resized[1], filter);
  else if (recipe->crop[0] > 0 || recipe->crop[1] > 0)
    g_string_append_printf(text, _("; resized to cover the input (%s)"), filter);
  if (recipe->crop[0] > 0 && recipe->crop[1] > 0)
    g_string_append_printf(text, _("; centre of %d×%d"), recipe->crop[0], recipe->crop[1]);
  append_numbers(text, _("white"), &recipe->white, 1);
  append_numbers(text, _("mean"), recipe->mean, recipe->n_channels);
  append_numbers(text, _("deviation"), recipe->std, recipe->n_channels);
  return g_string_free(g_string_append_c(text, '.'), FALSE);
}

/* The sizes round as torchvision's Resize and CenterCrop do. */
static QsImageSpan
find_span(const QsImageRecipe *recipe, const QsImage *image, int axis)
{
  const gint64 sides[] = {image->height, image->width};
  const int *crop = recipe->crop;
  int tight = crop[0] * sides[1] > crop[1] * sides[0] ? 0 : 1;
  QsImageSpan span = {.resized = sides[axis]};

  if (recipe->resized[axis] > 0)
    span.resized = recipe->resized[axis];
  else if (recipe->shorter_side > 0)
    span.resized = sides[axis] * recipe->shorter_side / MIN(sides[0], sides[1]);
  else if (crop[tight] > 0)
    span.resized = MAX(1, sides[axis] * crop[tight] / sides[tight]);
  span.count = crop[axis] > 0 ? crop[axis] : (int)MIN(span.resized, G_MAXINT);
  span.first = (gint64)nearbyint((double)(span.resized - span.count) / 2);
  return span;
}

static QsTensor *
to_tensor(const QsImageRecipe *recipe, const QsImage *image, GError **error)
{
  int n_channels = recipe->n_channels;
  const QsShape full = recipe->channels_last ? QS_SHAPE(1, image->height, image->width, n_channels)
                                             : QS_SHAPE(1, n_channels, image->height, image->width);
  QsShape shape = {.rank = recipe->rank};
  memcpy(shape.dims, full.dims + full.rank - shape.rank, shape.rank * sizeof *shape.dims);

  QsTensor *tensor = qs_tensor_new(recipe->dtype, &shape, error);
  gsize n_pixels = (gsize)image->height * image->width;
  for (int channel = 0; tensor && channel < n_channels; channel++) {
    const guint8 *from = image->pixels + (recipe->is_bgr && channel < 3 ? 2 - channel : channel);
    double values[G_MAXUINT8 + 1];
    for (int byte = 0; byte <= G_MAXUINT8; byte++)
      values[byte] =
          (byte * recipe->white / G_MAXUINT8 - recipe->mean[channel]) / recipe->std[channel];
    for (gsize i = 0; i < n_pixels; i++)
      qs_tensor_set(tensor,
                    recipe->channels_last ? i * n_channels + channel : channel * n_pixels + i,
                    values[from[i * n_channels]]);
  }
  return tensor;
}

QsTensor *
qs_image_recipe_apply(const QsImageRecipe *recipe, const char *path, GError **error)
{
  g_autoptr(QsImage) image = qs_image_read(path, recipe->n_channels, error);
  if (!image)
    return NULL;

  QsImageSpan rows = find_span(recipe, image, 0);
  QsImageSpan columns = find_span(recipe, image, 1);
  if (rows.count > rows.resized || columns.count > columns.resized)
    return QS_FAIL_NULL(
        error, QS_ERROR_DATA, _("“%s” is %lld×%lld once resized, too small for a crop of %d×%d."),
        path, (long long)rows.resized, (long long)columns.resized, rows.count, columns.count);
  if ((gint64)MAX(rows.count, image->height) * columns.count > QS_MAX_IMAGE_PIXELS)
    return QS_FAIL_NULL(
        error, QS_ERROR_DATA,
        _("“%s” is %lld×%lld once resized, and %d×%d of it is too large; the limit is %d pixels."),
        path, (long long)rows.resized, (long long)columns.resized, rows.count, columns.count,
        QS_MAX_IMAGE_PIXELS);
  g_autoptr(QsImage) resized = qs_image_resize(image, rows, columns, recipe->filter);
  return to_tensor(recipe, resized, error);
}
