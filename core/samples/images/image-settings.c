#include "core/samples/images/image-settings.h"

#include "core/graph/bounds.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Pillow's numbers for its filters. */
#define NEAREST 0
#define LANCZOS 1
#define BILINEAR 2
#define BICUBIC 3
/* ConvNeXt's and ResNet's processor stretches from this size on. */
#define STRETCHED_FROM 384

/* In pixels; 0 where the settings do not tell. */
typedef struct {
  int height, width;
  int shortest, longest;
} Size;

gboolean
qs_settings_are_for_images(const QsJsonValue *settings)
{
  return qs_json_member(settings, "size") || qs_json_member(settings, "image_mean") ||
         qs_json_member(settings, "image_processor_type");
}

/* @factor: multiplies each number */
static gboolean
read_channels(const QsJsonValue *settings, const char *key, double factor, QsSampleOption option,
              QsSampleOptions *options, GError **error)
{
  const QsJsonValue *value = qs_json_member(settings, key);
  gboolean is_list = qs_json_is(value, QS_JSON_ARRAY);
  g_autoptr(GString) text = g_string_new(NULL);
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint i = 0; i < (is_list ? value->span - 1 : 1); i++) {
    const QsJsonValue *item = is_list ? value + 1 + i : value;
    if (!qs_json_is(item, QS_JSON_NUMBER) || i == QS_MAX_CHANNELS)
      return QS_FAIL(error, QS_ERROR_DATA, _("“%s” must be a number, or one for each channel."),
                     key);
    g_string_append_printf(text, "%s ",
                           g_ascii_dtostr(digits, sizeof digits, item->number * factor));
  }
  return qs_sample_options_set(options, option, text->str, error);
}

gboolean
qs_image_settings_read_values(const QsJsonValue *settings, QsSampleOptions *options, GError **error)
{
  double filter = qs_json_get_number(settings, "resample", BILINEAR);
  double scale = qs_json_get_boolean(settings, "do_rescale", TRUE)
                     ? qs_json_get_number(settings, "rescale_factor", 1.0 / G_MAXUINT8)
                     : 1;
  gboolean is_unit = fabs(scale * G_MAXUINT8 - 1) < 1e-6;
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (qs_json_get_boolean(settings, "rescale_offset", FALSE) ||
      qs_json_get_boolean(settings, "include_top", FALSE) ||
      qs_json_get_boolean(settings, "do_image_splitting", FALSE))
    return QS_FAIL(
        error, QS_ERROR_UNSUPPORTED,
        _("“rescale_offset”, “include_top” and “do_image_splitting” are not supported."));
  qs_sample_options_set(options, QS_SAMPLE_PRESET, "unit", NULL);
  qs_sample_options_set(options, QS_SAMPLE_INTERPOLATION,
                        filter == NEAREST                        ? "nearest"
                        : filter == BICUBIC || filter == LANCZOS ? "bicubic"
                                                                 : "bilinear",
                        NULL);
  qs_sample_options_set(options, QS_SAMPLE_PIXEL_RANGE, is_unit ? "1" : "255", NULL);
  if (qs_json_get_boolean(settings, "do_flip_channel_order", FALSE))
    qs_sample_options_set(options, QS_SAMPLE_CHANNEL_ORDER, "bgr", NULL);

  /* Any other scale goes into the mean and the deviation. */
  double factor = is_unit ? 1 : 1 / scale;
  if (!qs_json_get_boolean(settings, "do_normalize",
                           qs_json_member(settings, "image_mean") != NULL))
    return factor == 1 ||
           qs_sample_options_set(options, QS_SAMPLE_STD,
                                 g_ascii_dtostr(digits, sizeof digits, factor), error);
  return read_channels(settings, "image_mean", factor, QS_SAMPLE_MEAN, options, error) &&
         read_channels(settings, "image_std", factor, QS_SAMPLE_STD, options, error);
}

static int
to_side(const QsJsonValue *value)
{
  return (int)MAX(qs_json_to_count(value, QS_MAX_IMAGE_SIDE), 0);
}

/* @is_square: how older files mean a single number */
static gboolean
read_size(const QsJsonValue *settings, const char *key, gboolean is_square, Size *size,
          GError **error)
{
  const QsJsonValue *value = qs_json_member(settings, key);

  if (qs_json_is(value, QS_JSON_OBJECT))
    *size =
        (Size){to_side(qs_json_member(value, "height")), to_side(qs_json_member(value, "width")),
               to_side(qs_json_member(value, "shortest_edge")),
               to_side(qs_json_member(value, "longest_edge"))};
  else if (qs_json_is(value, QS_JSON_ARRAY))
    *size = (Size){to_side(qs_json_item(value, 0)), to_side(qs_json_item(value, 1))};
  else if (is_square)
    *size = (Size){to_side(value), to_side(value)};
  else
    *size = (Size){0, 0, to_side(value), to_side(qs_json_member(settings, "max_size"))};
  return !value || size->shortest > 0 || (size->height > 0 && size->width > 0) ||
         QS_FAIL(error, QS_ERROR_UNSUPPORTED,
                 _("“%s” must give a height and a width, or the shortest edge."), key);
}

/* @second: 0 for one number */
static void
set_size(QsSampleOptions *options, QsSampleOption option, gint64 first, gint64 second)
{
  g_autofree char *text =
      g_strdup_printf(second > 0 ? "%lldx%lld" : "%lld", (long long)first, (long long)second);

  if (first > 0)
    qs_sample_options_set(options, option, text, NULL);
}

/* A share that is cropped stands for a larger size to resize to. */
static void
follow_share(double share, Size *size, Size *crop)
{
  if (!(share > 0.1 && share <= 1) || size->shortest == 0)
    return;
  if (crop->height == 0 && size->shortest >= STRETCHED_FROM) {
    *size = (Size){size->shortest, size->shortest};
    return;
  }
  if (crop->height == 0)
    *crop = (Size){size->shortest, size->shortest};
  size->shortest = (int)(size->shortest / share);
}

gboolean
qs_image_settings_read_sizes(const QsJsonValue *settings, const gint64 fixed[2],
                             gboolean is_detector, QsSampleOptions *options, GError **error)
{
  gboolean is_fixed = fixed[0] > 0 && fixed[1] > 0;
  gboolean crops = qs_json_get_boolean(settings, "do_center_crop",
                                       qs_json_member(settings, "crop_size") != NULL);
  double share = qs_json_get_number(settings, "crop_pct", 0);
  gboolean is_square = !crops && share == 0 && !qs_json_member(settings, "max_size");
  Size size = {0}, crop = {0};

  if ((qs_json_get_boolean(settings, "do_resize", TRUE) &&
       !read_size(settings, "size", is_square, &size, error)) ||
      (crops && !read_size(settings, "crop_size", TRUE, &crop, error)))
    return FALSE;
  follow_share(share, &size, &crop);

  if (crop.height > 0) {
    /* An input of another size takes the same share of the photo. */
    gint64 side = is_fixed ? fixed[1] : crop.height;
    set_size(options, QS_SAMPLE_RESIZE,
             (size.shortest ? size.shortest : size.height) * side / crop.height,
             size.shortest ? 0 : size.width * (is_fixed ? fixed[0] : crop.width) / crop.width);
    set_size(options, QS_SAMPLE_CROP, is_fixed ? 0 : crop.height, crop.width);
  } else if (size.shortest > 0 && !is_fixed) {
    set_size(options, QS_SAMPLE_RESIZE, size.shortest, 0);
    set_size(options, QS_SAMPLE_MAX_SIDE, size.longest, 0);
  } else if (size.shortest == 0 || is_detector) {
    qs_sample_options_set(options, QS_SAMPLE_FIT, "stretch", NULL);
    set_size(options, QS_SAMPLE_CROP, is_fixed ? 0 : size.height, size.width);
  }
  return TRUE;
}
