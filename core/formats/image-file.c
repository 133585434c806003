#include "core/formats/image-file.h"

#include "core/formats/source-file.h"
#include "core/graph/bounds.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <glib/gi18n-lib.h>

#define JPEG_START "\xff\xd8"
#define JPEG_SCAN 0xda
#define JPEG_END "\xff\xd9"

gboolean
qs_is_image_name(const char *path)
{
  /* Those that may have no decoder are here too, so that they are not passed over in silence. */
  static const char *const suffixes[] = {".png",  ".jpg",  ".jpeg", ".bmp", ".gif",
                                         ".tif",  ".tiff", ".ppm",  ".pgm", ".pnm",
                                         ".webp", ".avif", ".heic", NULL};
  const char *dot = strrchr(path, '.');
  g_autofree char *suffix = g_ascii_strdown(dot ? dot : "", -1);
  return g_strv_contains(suffixes, suffix);
}

QsImage *
qs_image_new(int height, int width, int n_channels)
{
  QsImage *image = g_new(QsImage, 1);
  *image = (QsImage){height, width, n_channels, g_malloc_n((gsize)height * width, n_channels)};
  return image;
}

void
qs_image_free(QsImage *image)
{
  g_free(image->pixels);
  g_free(image);
}

static void
check_size(GdkPixbufLoader *loader, int width, int height, GError **refusal)
{
  if (*refusal ||
      (MAX(width, height) <= QS_MAX_IMAGE_SIDE && (gint64)width * height <= QS_MAX_IMAGE_PIXELS))
    return;
  g_set_error(refusal, QS_ERROR, QS_ERROR_FILE,
              _("it is %d pixels high and %d wide, and the limits are %d a side and %d in all"),
              height, width, QS_MAX_IMAGE_SIDE, QS_MAX_IMAGE_PIXELS);
  /* This size stops the decoder before it allocates. */
  gdk_pixbuf_loader_set_size(loader, 0, 0);
}

static void
count_rows(GdkPixbufLoader *loader, int x, int y, int width, int height, gint64 *n_rows)
{
  *n_rows += height;
}

/* Its decoder fills in grey for what is missing, and does not say so. */
static gboolean
is_cut_jpeg(const guint8 *data, gsize size)
{
  gsize at = 2;
  if (size < at || memcmp(data, JPEG_START, at) != 0)
    return FALSE;
  /* The segments before the pixels may hold a whole thumbnail. */
  while (at + 4 <= size && data[at] == 0xff && data[at + 1] != JPEG_SCAN)
    at += data[at + 1] == 0xff ? 1 : 2 + (data[at + 2] << 8 | data[at + 3]);
  return at >= size || !memmem(data + at, size - at, JPEG_END, 2);
}

static gboolean
feed_loader(GdkPixbufLoader *loader, const QsSourceFile *file, GError **error)
{
  guint64 size = qs_source_file_size(file);
  g_autofree guint8 *data = size <= QS_MAX_IMAGE_BYTES ? g_try_malloc(size + 1) : NULL;
  gboolean ok = data && qs_source_file_read(file, 0, data, size, error) &&
                gdk_pixbuf_loader_write(loader, data, size, error);

  ok = gdk_pixbuf_loader_close(loader, ok ? error : NULL) && ok;
  if (data && !(ok && is_cut_jpeg(data, size)))
    return ok;
  g_autofree char *too_large = qs_describe_excess(QS_MAX_IMAGE_BYTES);
  if (data)
    g_set_error_literal(error, QS_ERROR, QS_ERROR_FILE, _("it is truncated"));
  else
    g_set_error(error, QS_ERROR, QS_ERROR_FILE, _("it is %s"), too_large);
  return FALSE;
}

/* Returns: (transfer full) */
static GdkPixbuf *
decode(const QsSourceFile *file, GError **error)
{
  g_autoptr(GError) refusal = NULL;
  g_autoptr(GError) failure = NULL;
  g_autoptr(GdkPixbufLoader) loader = gdk_pixbuf_loader_new();
  const char *path = qs_source_file_path(file);
  gint64 n_rows = 0;

  g_signal_connect(loader, "area-updated", G_CALLBACK(count_rows), &n_rows);
  g_signal_connect(loader, "size-prepared", G_CALLBACK(check_size), &refusal);
  GdkPixbuf *pixbuf =
      feed_loader(loader, file, &failure) && !refusal ? gdk_pixbuf_loader_get_pixbuf(loader) : NULL;
  /* The decoders take half a file for half an image. */
  if (pixbuf && n_rows < gdk_pixbuf_get_height(pixbuf))
    g_set_error_literal(&refusal, QS_ERROR, QS_ERROR_FILE, _("it is truncated"));
  else if (pixbuf && (pixbuf = gdk_pixbuf_apply_embedded_orientation(pixbuf)))
    return pixbuf;

  const GError *cause = refusal ? refusal : failure;
  gboolean is_foreign =
      !gdk_pixbuf_loader_get_format(loader) && qs_source_file_size(file) <= QS_MAX_IMAGE_BYTES;
  const char *kind = is_foreign ? qs_source_file_guess_kind(file) : NULL;
  if (qs_source_file_size(file) == 0)
    g_set_error(error, QS_ERROR, QS_ERROR_FILE, _("“%s” is empty."), path);
  else if (kind)
    g_set_error(error, QS_ERROR, QS_ERROR_FILE, _("“%s” is not an image: it is %s."), path, kind);
  else
    g_set_error(error, QS_ERROR, QS_ERROR_FILE, _("Cannot read the image “%s”: %s."), path,
                cause ? cause->message : _("unknown cause"));
  return NULL;
}

/* The luma of ITU-R BT.601. */
static guint8
to_grey(const guint8 *rgb)
{
  return (guint8)((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
}

QsImage *
qs_image_read(const char *path, int n_channels, GError **error)
{
  g_autoptr(QsSourceFile) file = qs_source_file_open(path, error);
  g_autoptr(GdkPixbuf) pixbuf = file ? decode(file, error) : NULL;
  if (!pixbuf)
    return NULL;

  QsImage *image =
      qs_image_new(gdk_pixbuf_get_height(pixbuf), gdk_pixbuf_get_width(pixbuf), n_channels);
  int step = gdk_pixbuf_get_n_channels(pixbuf);
  guint8 *to = image->pixels;
  for (int y = 0; y < image->height; y++) {
    const guint8 *from =
        gdk_pixbuf_read_pixels(pixbuf) + (gsize)y * gdk_pixbuf_get_rowstride(pixbuf);
    for (int x = 0; x < image->width; x++, from += step)
      for (int channel = 0; channel < n_channels; channel++)
        *to++ = n_channels == 1 ? to_grey(from) : channel < step ? from[channel] : G_MAXUINT8;
  }
  return image;
}
