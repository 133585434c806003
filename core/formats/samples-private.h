#pragma once

#include "core/formats/array-file.h"
#include "core/formats/samples.h"

typedef struct {
  char *name;
  QsType type;
  /* Random integers lie from @low to @high. A mask has 1 for both, and is all ones in any type. */
  gint32 low;
  gint32 high;
} QsFeed;

/* How one array serves one feed. */
typedef struct {
  const QsArray *array;
  QsShape shape; /* of one sample */
} QsSlicing;

/* Samples that lie together: in one file, or in a file per input. */
typedef struct {
  GPtrArray *arrays;   /* of QsArray */
  QsSlicing *slicings; /* by feed */
  guint count;
} QsSampleSet;

struct QsSamples {
  char *path;
  GArray *feeds;   /* of QsFeed */
  GPtrArray *sets; /* of QsSampleSet; empty for random samples */
  guint count;
  gboolean stacked;
  gboolean has_batch_axis; /* every input and output shares a free first axis */
  char *reading;
};

static inline QsFeed *
qs_samples_feed(const QsSamples *samples, guint index)
{
  return &g_array_index(samples->feeds, QsFeed, index);
}

/* Whether qs_tensor_get() and qs_tensor_set() handle the type. */
gboolean qs_dtype_is_plain_number(QsDtype dtype);

/* samples-layout.c */
gboolean qs_graph_has_batch_axis(const QsGraph *graph);
/* Matches @arrays, from the file or folder @path, with the feeds and splits them into samples. */
gboolean qs_samples_add_set(QsSamples *samples, const char *path, GPtrArray *arrays,
                            GError **error);
void qs_sample_set_free(QsSampleSet *set);

/* samples-find.c: adds the sets in the file or folder samples->path. */
gboolean qs_samples_find_sets(QsSamples *samples, GError **error);

/* samples-random.c */
gboolean qs_feed_plan_random(QsFeed *feed, const QsValue *value, GError **error);
/* Returns: (transfer full) */
QsTensor *qs_feed_make_random(const QsFeed *feed, GRand *random, GError **error);
