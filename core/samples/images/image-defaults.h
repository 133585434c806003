/* What a model says about how its images are prepared: by its files, metadata and outputs. */
#pragma once

#include "core/samples/model-files.h"
#include "core/samples/model-notes.h"

typedef struct {
  const QsGraph *graph;
  const QsModelNotes *notes;
  const QsModelPlaces *places;
  const QsType *input;
} QsImageModel;

typedef struct {
  QsSampleOptions options; /* the user's, and where those leave a choice, the model's */
  char *file;              /* (nullable): the preprocessor_config.json that had a say */
  char *reason;            /* (nullable): a sentence for the user */
  gboolean is_detector;
  const char *layout; /* (nullable): of its boxes, if only one fits */
} QsImageDefaults;

/* Fails for settings that cannot be followed. Returns: (transfer full) */
QsImageDefaults *qs_image_defaults_new(const QsImageModel *model, const QsSampleOptions *given,
                                       GError **error);
void qs_image_defaults_free(QsImageDefaults *defaults);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsImageDefaults, qs_image_defaults_free)
