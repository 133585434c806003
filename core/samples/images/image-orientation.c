/* Where files say which side is up, and their decoders do not look. */
#include "core/samples/images/image-private.h"

#define N_ORIENTATIONS 8
#define EXIF_PREFIX "Exif\0\0"
#define EXIF_ORIENTATION_TAG 0x0112
#define EXIF_TYPE_LONG 4
#define EXIF_ENTRY_BYTES 12
#define XMP_ORIENTATION "tiff:Orientation"
#define PNG_SIGNATURE_BYTES 8
#define PNG_CHUNK_FRAME_BYTES 12

/* Returns: 0 past the end */
static guint32
read_number(QsByteSpan span, guint64 offset, guint n_bytes, gboolean is_big_endian)
{
  guint32 number = 0;

  for (guint i = 0; i < n_bytes && offset + n_bytes <= span.size; i++)
    number = number << 8 | span.data[offset + (is_big_endian ? i : n_bytes - 1 - i)];
  return number;
}

void
qs_pixbuf_orient(GdkPixbuf *pixbuf, guint orientation)
{
  if (orientation >= 1 && orientation <= N_ORIENTATIONS &&
      !gdk_pixbuf_get_option(pixbuf, QS_ORIENTATION_OPTION))
    gdk_pixbuf_set_option(pixbuf, QS_ORIENTATION_OPTION, (char[]){(char)('0' + orientation), 0});
}

/* EXIF is laid out as a TIFF file, but libtiff refuses one that has no pixels. */
void
qs_pixbuf_orient_by_exif(GdkPixbuf *pixbuf, QsByteSpan exif)
{
  const gsize skipped = sizeof EXIF_PREFIX - 1;
  if (QS_SPAN_HAS(exif, 0, EXIF_PREFIX))
    exif = (QsByteSpan){exif.data + skipped, exif.size - skipped};

  gboolean is_big = QS_SPAN_HAS(exif, 0, "MM");
  if (!is_big && !QS_SPAN_HAS(exif, 0, "II"))
    return;

  guint64 directory = read_number(exif, 4, 4, is_big);
  for (guint64 i = 0; i < read_number(exif, directory, 2, is_big); i++) {
    guint64 entry = directory + 2 + i * EXIF_ENTRY_BYTES;
    guint n_bytes = read_number(exif, entry + 2, 2, is_big) == EXIF_TYPE_LONG ? 4 : 2;
    if (read_number(exif, entry, 2, is_big) == EXIF_ORIENTATION_TAG)
      qs_pixbuf_orient(pixbuf, read_number(exif, entry + 8, n_bytes, is_big));
  }
}

/* It is an attribute or an element. */
void
qs_pixbuf_orient_by_xmp(GdkPixbuf *pixbuf, QsByteSpan xmp)
{
  const gsize length = strlen(XMP_ORIENTATION);
  const guint8 *name = xmp.data ? memmem(xmp.data, xmp.size, XMP_ORIENTATION, length) : NULL;
  if (!name)
    return;

  gsize at = name - xmp.data + length;
  while (at < xmp.size && strchr("=\"'>", xmp.data[at]))
    at++;
  if (at < xmp.size)
    qs_pixbuf_orient(pixbuf, xmp.data[at] - '0');
}

/* ImageMagick's form: lines with nothing, a name and a length, and then hexadecimal digits. */
static void
orient_by_raw_profile(GdkPixbuf *pixbuf, const char *text)
{
  g_autoptr(GByteArray) exif = g_byte_array_new();

  for (guint n_lines = 0; *text; text++) {
    if (n_lines < 3) {
      n_lines += *text == '\n';
    } else if (g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1])) {
      guint8 byte = g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]);
      g_byte_array_append(exif, &byte, 1);
      text++;
    }
  }
  qs_pixbuf_orient_by_exif(pixbuf, (QsByteSpan){exif->data, exif->len});
}

void
qs_pixbuf_orient_by_png(GdkPixbuf *pixbuf, QsByteSpan file)
{
  const char *profile = gdk_pixbuf_get_option(pixbuf, "tEXt::Raw profile type exif");
  const char *xmp = gdk_pixbuf_get_option(pixbuf, "tEXt::XML:com.adobe.xmp");

  for (gsize at = PNG_SIGNATURE_BYTES; at + PNG_CHUNK_FRAME_BYTES <= file.size;) {
    gsize length = MIN(read_number(file, at, 4, TRUE), file.size - at - PNG_CHUNK_FRAME_BYTES);
    if (QS_SPAN_HAS(file, at + 4, "eXIf"))
      qs_pixbuf_orient_by_exif(pixbuf, (QsByteSpan){file.data + at + 8, length});
    at += PNG_CHUNK_FRAME_BYTES + length;
  }
  if (profile)
    orient_by_raw_profile(pixbuf, profile);
  if (xmp)
    qs_pixbuf_orient_by_xmp(pixbuf, (QsByteSpan){(const guint8 *)xmp, strlen(xmp)});
}
