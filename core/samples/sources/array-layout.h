/* Decides which array serves which input, and where one sample ends and the next begins. */
#pragma once

#include "core/samples/samples-private.h"

/* How one array serves one feed. */
typedef struct {
  const QsArray *array;
  QsShape shape; /* of one sample */
} QsSlicing;

/* The state of samples that are arrays. */
typedef struct {
  gboolean has_batch_axis; /* a free first axis is split into samples */
  GPtrArray *lists;        /* for each set, of QsArray */
  GArray *slicings;        /* of QsSlicing: for each set, for each feed */
} QsArrayLayout;

/* As @options say; else if every input and output shares a free first axis. */
gboolean qs_splits_first_axis(const QsGraph *graph, const QsSampleOptions *options);

/* Matches @arrays, from the file or folder @path, with the feeds and splits them into samples. */
gboolean qs_samples_add_arrays(QsSamples *samples, const char *path, GPtrArray *arrays,
                               GError **error);
