/* Room for the pixels of an image, within the limits. */
#include "core/graph/bounds.h"
#include "core/samples/images/image-private.h"

#include <glib/gi18n-lib.h>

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

gboolean
qs_image_check_size(gint64 height, gint64 width, GError **error)
{
  if (MAX(width, height) <= QS_MAX_IMAGE_SIDE && width * height <= QS_MAX_IMAGE_PIXELS)
    return TRUE;
  return QS_FAIL(error, QS_ERROR_FILE,
                 _("it is %d pixels high and %d wide, and the limits are %d a side and %d in all"),
                 (int)MIN(height, G_MAXINT), (int)MIN(width, G_MAXINT), QS_MAX_IMAGE_SIDE,
                 QS_MAX_IMAGE_PIXELS);
}

GdkPixbuf *
qs_pixbuf_new(gint64 height, gint64 width, GError **error)
{
  if (!qs_image_check_size(height, width, error))
    return NULL;
  if (height == 0 || width == 0)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("it has no pixels"));

  GdkPixbuf *pixbuf = gdk_pixbuf_new(GDK_COLORSPACE_RGB, TRUE, 8, (int)width, (int)height);
  if (!pixbuf)
    qs_set_error(error, QS_ERROR_FILE, _("there is not enough memory"));
  return pixbuf;
}
