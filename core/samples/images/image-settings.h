/* Hugging Face's preprocessor_config.json for images, as sample options. */
#pragma once

#include "core/config/sample-options.h"
#include "core/formats/json-reader.h"

gboolean qs_settings_are_for_images(const QsJsonValue *settings);

/* The filter, and what is done to the pixels' values. */
gboolean qs_image_settings_read_values(const QsJsonValue *settings, QsSampleOptions *options,
                                       GError **error);
/* @fixed: the input's width and height, which win; negative where they are free */
gboolean qs_image_settings_read_sizes(const QsJsonValue *settings, const gint64 fixed[2],
                                      gboolean is_detector, QsSampleOptions *options,
                                      GError **error);
