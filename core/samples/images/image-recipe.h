/* The steps from an image file to a model's input. */
#pragma once

#include "core/config/sample-options.h"
#include "core/graph/tensor.h"
#include "core/samples/boxes/box.h"
#include "core/samples/images/image-resize.h"

typedef enum {
  QS_FIT_CROP,
  QS_FIT_STRETCH,
  QS_FIT_LETTERBOX,
} QsFit;

typedef struct {
  QsDtype dtype;
  int rank;
  int n_channels;
  gboolean has_channel_axis;
  gboolean channels_last;
  gboolean is_bgr;
  QsFilter filter;
  const char *preset;
  QsFit fit;
  gboolean is_top_left; /* in a letterbox; else it is centred */
  /* Sizes are height and width. With neither of the first two, an image just covers the crop. */
  int shorter_side;          /* or 0 */
  int longer_side;           /* the most that @shorter_side may make of it, or 0 */
  int resized[2];            /* or 0 */
  int crop[2];               /* the result; 0 keeps all of that side */
  gboolean crop_rounds_down; /* as Hugging Face's does; torchvision's rounds half to even */
  double white;
  double mean[QS_MAX_CHANNELS]; /* in the order of the input's channels, as is @std */
  double std[QS_MAX_CHANNELS];
} QsImageRecipe;

/* @size: (inout): the width and height; negative where they are free */
void qs_image_input_get_size(const QsType *type, const QsSampleOptions *options, gint64 size[2]);
/* Whether the preset of that name says how an image gets the input's shape. */
gboolean qs_image_preset_has_fit(const char *name);

/* Settles what @options leave open from the input called @name. */
gboolean qs_image_recipe_init(QsImageRecipe *recipe, const char *name, const QsType *type,
                              const QsSampleOptions *options, GError **error);
gboolean qs_image_recipes_equal(const QsImageRecipe *a, const QsImageRecipe *b);
/* Returns: (transfer full): a sentence for the user */
char *qs_image_recipe_describe(const QsImageRecipe *recipe);
/* Sets each option that has a say to the value in force. */
void qs_image_recipe_list_options(const QsImageRecipe *recipe, QsSampleOptions *options);
/* Where it puts a photo of that size. */
QsFrame qs_image_recipe_frame(const QsImageRecipe *recipe, int width, int height);
/* The colours that @tensor stands for, shrunk to at most @max_side. Returns: (transfer full): RGB
 */
QsImage *qs_image_recipe_undo(const QsImageRecipe *recipe, const QsTensor *tensor, int max_side);
/* @path: for messages. Returns: (transfer full) */
QsTensor *qs_image_recipe_apply(const QsImageRecipe *recipe, const QsImage *image, const char *path,
                                GError **error);
