#pragma once

#include "core/formats/array-file.h"
#include "core/samples/images/image-recipe.h"
#include "core/samples/samples.h"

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
  char *name;          /* its path in the samples' folder, or empty */
  GPtrArray *arrays;   /* of QsArray; NULL for an image */
  QsSlicing *slicings; /* by feed */
  guint first;         /* the index of its first sample */
  guint count;
} QsSampleSet;

struct QsSamples {
  char *path;
  GArray *feeds;    /* of QsFeed */
  GPtrArray *sets;  /* of QsSampleSet; empty for random samples */
  guint count;      /* in all sets */
  GArray *subset;   /* (nullable): of guint, the indices of those that are used */
  GArray *labels;   /* (nullable): of guint, for all sets */
  gint64 n_classes; /* of the model's output; 0 if it does not tell */
  QsSampleOptions options;
  QsImageRecipe recipe;
  gboolean stacked;
  gboolean has_batch_axis; /* every input and output shares a free first axis */
  char *reading;
};

static inline QsFeed *
qs_samples_feed(const QsSamples *samples, guint index)
{
  return &g_array_index(samples->feeds, QsFeed, index);
}

/* Where the sample that users count as @index is in the sets. */
static inline guint
qs_samples_locate(const QsSamples *samples, guint index)
{
  return samples->subset ? g_array_index(samples->subset, guint, index) : index;
}

/* Whether qs_tensor_get() and qs_tensor_set() handle the type. */
gboolean qs_dtype_is_plain_number(QsDtype dtype);

/* samples-layout.c */
gboolean qs_graph_has_batch_axis(const QsGraph *graph);
/* Matches @arrays, from the file or folder @path, with the feeds and splits them into samples. */
gboolean qs_samples_add_set(QsSamples *samples, const char *path, GPtrArray *arrays,
                            GError **error);
/* Adds a set of one sample, without arrays. Returns: (transfer none) */
QsSampleSet *qs_samples_begin_set(QsSamples *samples, const char *path);
void qs_sample_set_free(QsSampleSet *set);

/* samples-find.c: adds the sets in the file or folder samples->path. */
gboolean qs_samples_find_sets(QsSamples *samples, GError **error);

/* labels.c. Returns: (transfer full): of guint, one for each sample in the sets */
GArray *qs_labels_read(const QsSamples *samples, const char *path, GError **error);
/* Fails, without saying where, unless @number is a class of the model. */
gboolean qs_labels_add(const QsSamples *samples, GArray *labels, double number, GError **error);
gboolean qs_labels_check_count(const QsSamples *samples, const char *path, gint64 count,
                               GError **error);
/* Labels each sample with the number that @numbers has for its subfolder. */
gboolean qs_labels_by_class(const QsSamples *samples, GHashTable *numbers, GArray *labels,
                            GError **error);
/* Returns: (transfer full) (nullable): the subfolder that it is in */
char *qs_sample_set_dup_class(const QsSampleSet *set);

/* labels-text.c */
gboolean qs_labels_read_text(const QsSamples *samples, const char *path, GArray *labels,
                             GError **error);

/* samples-random.c */
gboolean qs_feed_plan_random(QsFeed *feed, const QsValue *value, GError **error);
/* Returns: (transfer full) */
QsTensor *qs_feed_make_random(const QsFeed *feed, GRand *random, GError **error);
