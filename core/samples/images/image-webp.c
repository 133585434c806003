/* WebP, through libwebp itself: gdk-pixbuf's loader is an optional package, and drops EXIF data. */
#include "core/samples/images/image-private.h"

#include <glib/gi18n-lib.h>
#include <webp/demux.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebPAnimDecoder, WebPAnimDecoderDelete)

static QsByteSpan
find_chunk(const WebPAnimDecoder *decoder, const char *name)
{
  WebPChunkIterator found;

  if (!WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder), name, 1, &found))
    return (QsByteSpan){0};

  QsByteSpan span = {found.chunk.bytes, found.chunk.size};
  WebPDemuxReleaseChunkIterator(&found);
  return span;
}

/* To libwebp, a still image is an animation of one frame. */
GdkPixbuf *
qs_webp_decode(QsByteSpan file, GError **error)
{
  int width, height, time;
  guint8 *canvas;

  if (!WebPGetInfo(file.data, file.size, &width, &height))
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("it is truncated or damaged"));

  g_autoptr(GdkPixbuf) pixbuf = qs_pixbuf_new(height, width, error);
  if (!pixbuf)
    return NULL;

  g_autoptr(WebPAnimDecoder) decoder = WebPAnimDecoderNew(&(WebPData){file.data, file.size}, NULL);
  WebPAnimInfo info;
  if (!decoder || !WebPAnimDecoderGetInfo(decoder, &info) || info.canvas_width != (guint)width ||
      info.canvas_height != (guint)height || !WebPAnimDecoderGetNext(decoder, &canvas, &time))
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("it is truncated or damaged"));
  memcpy(gdk_pixbuf_get_pixels(pixbuf), canvas, gdk_pixbuf_get_byte_length(pixbuf));
  qs_pixbuf_orient_by_exif(pixbuf, find_chunk(decoder, "EXIF"));
  qs_pixbuf_orient_by_xmp(pixbuf, find_chunk(decoder, "XMP "));
  return g_steal_pointer(&pixbuf);
}
