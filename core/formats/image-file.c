#include "core/formats/image-file.h"

#include "core/formats/source-file.h"
#include "core/graph/bounds.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <glib/gi18n-lib.h>

#define CHUNK_BYTES 65536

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

static gboolean
feed_loader(GdkPixbufLoader *loader, const QsSourceFile *file, GError **error)
{
  g_autofree guint8 *chunk = g_malloc(CHUNK_BYTES);
  guint64 size = qs_source_file_size(file);
  gboolean ok = TRUE;

  for (guint64 at = 0; ok && at < size; at += CHUNK_BYTES) {
    gsize length = MIN(CHUNK_BYTES, size - at);
    ok = qs_source_file_read(file, at, chunk, length, error) &&
         gdk_pixbuf_loader_write(loader, chunk, length, error);
  }
  return gdk_pixbuf_loader_close(loader, ok ? error : NULL) && ok;
}

/* Returns: (transfer full) */
static GdkPixbuf *
decode(const QsSourceFile *file, GError **error)
{
  g_autoptr(GError) refusal = NULL;
  g_autoptr(GError) failure = NULL;
  g_autoptr(GdkPixbufLoader) loader = gdk_pixbuf_loader_new();
  const char *path = qs_source_file_path(file);

  g_signal_connect(loader, "size-prepared", G_CALLBACK(check_size), &refusal);
  if (feed_loader(loader, file, &failure) && !refusal && gdk_pixbuf_loader_get_pixbuf(loader)) {
    GdkPixbuf *upright =
        gdk_pixbuf_apply_embedded_orientation(gdk_pixbuf_loader_get_pixbuf(loader));
    if (upright)
      return upright;
  }

  const GError *cause = refusal ? refusal : failure;
  const char *kind = gdk_pixbuf_loader_get_format(loader) ? NULL : qs_source_file_guess_kind(file);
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
