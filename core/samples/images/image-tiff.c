/* TIFF, through libtiff itself: gdk-pixbuf's loader multiplies the colours by alpha. */
#include "core/samples/images/image-private.h"

#include "core/graph/bounds.h"

#include <glib/gi18n-lib.h>
#include <tiffio.h>

/* As TIFFRGBAImageBegin() wants it. */
#define MESSAGE_BYTES 1024

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFF, TIFFClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFFOpenOptions, TIFFOpenOptionsFree)

/* libtiff gets the file as a mapping: without one, release 4.5 refuses small tiles. */
typedef struct {
  QsByteSpan file;
  guint64 position;
} Stream;

static tmsize_t
read_stream(thandle_t handle, void *data, tmsize_t wanted)
{
  Stream *stream = handle;
  gsize start = MIN(stream->position, stream->file.size);
  gsize length = MIN((gsize)wanted, stream->file.size - start);

  memcpy(data, stream->file.data + start, length);
  stream->position += length;
  return (tmsize_t)length;
}

static toff_t
measure_stream(thandle_t handle)
{
  return ((const Stream *)handle)->file.size;
}

static toff_t
seek_stream(thandle_t handle, toff_t offset, int whence)
{
  Stream *stream = handle;
  guint64 start = whence == SEEK_SET   ? 0
                  : whence == SEEK_CUR ? stream->position
                                       : stream->file.size;

  return stream->position = start + offset;
}

static int
map_stream(thandle_t handle, void **data, toff_t *size)
{
  *data = (void *)((const Stream *)handle)->file.data;
  *size = measure_stream(handle);
  return TRUE;
}

static int
close_stream(thandle_t handle)
{
  return 0;
}

/* @message: (nullable) */
G_GNUC_PRINTF(4, 0)
static int
keep_message(TIFF *tiff, void *message, const char *module, const char *format, va_list arguments)
{
  if (message)
    g_vsnprintf(message, MESSAGE_BYTES, format, arguments);
  return TRUE;
}

/* libtiff leaves the colours alone only if it takes them to be multiplied already.
 * Returns: what the first extra sample really is */
static guint16
claim_associated_alpha(TIFF *tiff)
{
  guint16 count = 0, *kinds = NULL;

  /* Old writers do not declare their alpha. */
  if (!TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) || count == 0)
    return EXTRASAMPLE_UNASSALPHA;

  g_autofree guint16 *claimed = g_memdup2(kinds, count * sizeof *kinds);
  guint16 kind = kinds[0];
  claimed[0] = EXTRASAMPLE_ASSOCALPHA;
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, claimed);
  return kind;
}

static void
unpack_pixels(guint32 *pixels, gsize count, guint16 extra_sample)
{
  for (gsize i = 0; i < count; i++) {
    guint32 packed = pixels[i];
    guint alpha = extra_sample == EXTRASAMPLE_UNSPECIFIED ? G_MAXUINT8 : TIFFGetA(packed);
    guint8 rgba[] = {TIFFGetR(packed), TIFFGetG(packed), TIFFGetB(packed), alpha};

    for (int c = 0; c < 3 && extra_sample == EXTRASAMPLE_ASSOCALPHA && alpha > 0; c++)
      rgba[c] = MIN(rgba[c] * G_MAXUINT8 / alpha, G_MAXUINT8);
    memcpy(&pixels[i], rgba, sizeof rgba);
  }
}

static void
orient(GdkPixbuf *pixbuf, TIFF *tiff)
{
  guint16 orientation = 0;
  guint32 size = 0;
  const guint8 *xmp = NULL;

  if (TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation))
    qs_pixbuf_orient(pixbuf, orientation);
  if (TIFFGetField(tiff, TIFFTAG_XMLPACKET, &size, &xmp))
    qs_pixbuf_orient_by_xmp(pixbuf, (QsByteSpan){xmp, size});
}

static GdkPixbuf *
fail(const char *message, GError **error)
{
  return QS_FAIL_NULL(error, QS_ERROR_FILE, "%s",
                      *message ? message : _("it is truncated or damaged"));
}

/* @message: where libtiff's errors land */
static GdkPixbuf *
read_pixels(TIFFRGBAImage *image, guint16 extra_sample, const char *message, GError **error)
{
  g_autoptr(GdkPixbuf) pixbuf = qs_pixbuf_new(image->height, image->width, error);
  if (!pixbuf)
    return NULL;

  guint32 *pixels = (void *)gdk_pixbuf_get_pixels(pixbuf);
  /* libtiff can flip, but not turn; so it is to do neither. */
  image->req_orientation = image->orientation;
  if (!TIFFRGBAImageGet(image, pixels, image->width, image->height))
    return fail(message, error);
  unpack_pixels(pixels, (gsize)image->height * image->width, extra_sample);
  orient(pixbuf, image->tif);
  return g_steal_pointer(&pixbuf);
}

GdkPixbuf *
qs_tiff_decode(QsByteSpan file, GError **error)
{
  char message[MESSAGE_BYTES] = "";
  g_autoptr(TIFFOpenOptions) options = TIFFOpenOptionsAlloc();

  TIFFOpenOptionsSetMaxSingleMemAlloc(options, QS_MAX_IMAGE_BYTES);
  TIFFOpenOptionsSetErrorHandlerExtR(options, keep_message, message);
  TIFFOpenOptionsSetWarningHandlerExtR(options, keep_message, NULL);

  /* It insists on a function to write with, and never calls it. */
  Stream stream = {file};
  g_autoptr(TIFF) tiff =
      TIFFClientOpenExt("TIFF", "r", &stream, read_stream, read_stream, seek_stream, close_stream,
                        measure_stream, map_stream, NULL, options);
  if (!tiff)
    return fail("", error);

  TIFFRGBAImage image;
  guint16 extra_sample = claim_associated_alpha(tiff);
  if (!TIFFRGBAImageOK(tiff, message) || !TIFFRGBAImageBegin(&image, tiff, TRUE, message))
    return fail(message, error);

  GdkPixbuf *pixbuf = read_pixels(&image, extra_sample, message, error);
  TIFFRGBAImageEnd(&image);
  return pixbuf;
}
