#pragma once

#include "core/samples/images/image-file.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

/* The option of a pixbuf that says how to turn it, as EXIF counts. */
#define QS_ORIENTATION_OPTION "orientation"

typedef struct {
  const guint8 *data; /* (nullable) */
  gsize size;
} QsByteSpan;

static inline gboolean
qs_span_has(QsByteSpan span, gsize offset, const char *bytes, gsize length)
{
  return offset <= span.size && length <= span.size - offset &&
         memcmp(span.data + offset, bytes, length) == 0;
}

/* Whether the bytes of a string @literal stand at @offset. */
#define QS_SPAN_HAS(span, offset, literal) qs_span_has(span, offset, literal, sizeof(literal) - 1)

/* Each decoder gives the first frame, with colours that do not depend on alpha, and with
 * QS_ORIENTATION_OPTION where the file has a turn. An error holds a cause, without the path.
 * Each returns: (transfer full) */
GdkPixbuf *qs_tiff_decode(QsByteSpan file, GError **error);
GdkPixbuf *qs_webp_decode(QsByteSpan file, GError **error);
/* Any format that gdk-pixbuf has a loader for; else GDK_PIXBUF_ERROR_UNKNOWN_TYPE. */
GdkPixbuf *qs_pixbuf_decode(QsByteSpan file, GError **error);

/* image-memory.c */
gboolean qs_image_check_size(gint64 height, gint64 width, GError **error);
/* With alpha, and pixels that are not set. Returns: (transfer full) */
GdkPixbuf *qs_pixbuf_new(gint64 height, gint64 width, GError **error);

/* image-orientation.c. Each does nothing if @pixbuf has an orientation, or its source gives none.
 */
void qs_pixbuf_orient(GdkPixbuf *pixbuf, guint orientation);
void qs_pixbuf_orient_by_exif(GdkPixbuf *pixbuf, QsByteSpan exif);
void qs_pixbuf_orient_by_xmp(GdkPixbuf *pixbuf, QsByteSpan xmp);
void qs_pixbuf_orient_by_png(GdkPixbuf *pixbuf, QsByteSpan file);
