/* The steps from an image file to a model's input. */
#pragma once

#include "core/config/sample-options.h"
#include "core/graph/tensor.h"
#include "core/samples/images/image-resize.h"

typedef struct {
  QsDtype dtype;
  int rank;
  int n_channels;
  gboolean has_channel_axis;
  gboolean channels_last;
  gboolean is_bgr;
  QsFilter filter;
  /* Sizes are height and width. With neither of the first two, an image just covers the crop. */
  int shorter_side; /* or 0 */
  int resized[2];   /* or 0 */
  int crop[2];      /* 0 keeps all of that side */
  double white;
  double mean[QS_MAX_CHANNELS]; /* in the order of the input's channels, as is @std */
  double std[QS_MAX_CHANNELS];
} QsImageRecipe;

/* Settles what @options leave open from the input called @name. */
gboolean qs_image_recipe_init(QsImageRecipe *recipe, const char *name, const QsType *type,
                              const QsSampleOptions *options, GError **error);
gboolean qs_image_recipes_equal(const QsImageRecipe *a, const QsImageRecipe *b);
/* Returns: (transfer full): a sentence for the user */
char *qs_image_recipe_describe(const QsImageRecipe *recipe);
/* Returns: (transfer full) */
QsTensor *qs_image_recipe_apply(const QsImageRecipe *recipe, const char *path, GError **error);
