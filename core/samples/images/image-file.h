/* Image files, with the pixels that Pillow gives for them. */
#pragma once

#include "core/graph/job.h"

/* 8 bits to a channel, row by row, without padding. */
typedef struct {
  int height;
  int width;
  int n_channels; /* 1 for grey, 3 for RGB, 4 for RGBA */
  guint8 *pixels;
} QsImage;

/* For an array of strings. AVIF and HEIF need loaders that gdk-pixbuf may lack. */
#define QS_IMAGE_SUFFIXES                                                                          \
  "png", "apng", "jpg", "jpeg", "jpe", "jfif", "jfi", "jif", "pjpeg", "pjp", "mpo", "webp", "tif", \
      "tiff", "bmp", "dib", "gif", "pbm", "pgm", "ppm", "pnm", "avif", "heic", "heif"

/* Whether the name of @path is that of an image. */
gboolean qs_is_image_name(const char *path);
/* Whether it is a file whose first bytes are those of a common format. */
gboolean qs_starts_like_image(const char *path);

/* Reads the image upright, and with @n_channels whatever it has. Returns: (transfer full) */
QsImage *qs_image_read(const char *path, int n_channels, GError **error);
/* Its pixels are not set. Returns: (transfer full) */
QsImage *qs_image_new(int height, int width, int n_channels);
void qs_image_free(QsImage *image);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsImage, qs_image_free)
