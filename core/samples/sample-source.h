/* The kinds of samples. See docs/dev/adding-a-sample-source.md. */
#pragma once

#include "core/samples/samples.h"

typedef struct {
  const char *name; /* as a calibration file records it */
  gboolean takes_path;
  /* Where a folder itself holds such files, its subfolders and all other files are left out. */
  gboolean rules_its_folder;
  guint options; /* a bit for each QsSampleOption that it reads */

  /* Only with a path: whether it reads that file or folder, which is either samples->path or
   * something inside it. */
  gboolean (*takes)(const QsSamples *samples, const char *path);
  /* Adds the sets in @paths (of those that it takes) to the count, and may set samples->state. */
  gboolean (*open)(QsSamples *samples, const QsGraph *graph, const GPtrArray *paths,
                   GError **error);
  GDestroyNotify free_state;

  /* Adds a QsTensor for each feed of sample @index to @tensors. @cursor: (inout): a reader's own
   * data; NULL at first */
  gboolean (*read)(const QsSamples *samples, guint index, gpointer *cursor, GPtrArray *tensors,
                   GError **error);
  GDestroyNotify free_cursor;

  /* (nullable): a number that grows with the sample's length, found without reading it whole */
  gint64 (*weigh)(const QsSamples *samples, guint index);
  /* (nullable): NULL if the name of its file says all */
  void (*put_in_words)(const QsSamples *samples, guint index, QsSampleWords *words);
  /* (nullable): as qs_samples_draw(), from what it has read */
  QsImage *(*draw)(const QsSamples *samples, const GPtrArray *feeds);
  /* (nullable): only for photos */
  gboolean (*get_frame)(const QsSamples *samples, guint index, QsFrame *frame, GError **error);
  /* (nullable): sets each option that is not a file to the value in force, if it has one */
  void (*list_options)(const QsSamples *samples, QsSampleOptions *options);

  /* As qs_preparation_fits(). (nullable): NULL if that is so just while its options stay */
  gboolean (*reads_alike)(const QsPreparation *preparation, const QsModel *model,
                          const QsConfig *config);
} QsSampleSource;

extern const QsSampleSource qs_source_images, qs_source_arrays, qs_source_text, qs_source_audio,
    qs_source_random;
/* Not in the table, since it is made of one of those; see qs_samples_open_steps(). */
extern const QsSampleSource qs_source_steps;

/* NULL-terminated. The first that takes a path gets it. */
extern const QsSampleSource *const qs_sample_sources[];
