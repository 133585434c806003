/* Input data for a model, streamed: memory does not grow with the number of samples. */
#pragma once

#include "core/config/calibration.h"
#include "core/graph/graph.h"

/* Reference-counted and unchanging; each reader has its own position. */
typedef struct QsSamples QsSamples;
typedef struct QsSampleReader QsSampleReader;

/* Opens an .npz, an .npy, an image, a test_data_set folder or a folder of those, and checks names,
 * types and shapes against the feeds of @graph, which need not outlive the result.
 * @options: (nullable). Returns: (transfer full) */
QsSamples *qs_samples_open(const char *path, const QsGraph *graph, const QsSampleOptions *options,
                           GError **error);

/* Seeded random samples, with 1 for each free dimension. Returns: (transfer full) */
QsSamples *qs_samples_new_random(const QsGraph *graph, guint count, GError **error);

/* The samples at @indices, with their labels. Ascending indices are read fastest.
 * @count: at least 1. Returns: (transfer full) */
QsSamples *qs_samples_subset(const QsSamples *samples, const guint *indices, guint count);

/* The same samples, each with the class that @path gives it: an .npy, an .npz, a text file, or the
 * samples' own folder, for the names of its subfolders. Returns: (transfer full) */
QsSamples *qs_samples_with_labels(const QsSamples *samples, const char *path, GError **error);
gboolean qs_samples_have_labels(const QsSamples *samples);
guint qs_samples_label(const QsSamples *samples, guint index);

QsSamples *qs_samples_ref(QsSamples *samples);
void qs_samples_unref(QsSamples *samples);

/* At least 1. */
guint qs_samples_count(const QsSamples *samples);
/* The same, but at most @limit unless that is 0. */
static inline guint
qs_samples_count_up_to(const QsSamples *samples, guint limit)
{
  return MIN(qs_samples_count(samples), limit ? limit : G_MAXUINT);
}

/* Whether they come from no file. */
gboolean qs_samples_are_random(const QsSamples *samples);
/* Returns: (nullable): NULL for those */
const char *qs_samples_path(const QsSamples *samples);
/* Whether the samples were stacked on an extra first axis; else they were joined along it. */
gboolean qs_samples_are_stacked(const QsSamples *samples);
/* How images, or an ambiguous first axis, were read. Returns: (nullable): a sentence for the user
 */
const char *qs_samples_reading(const QsSamples *samples);

/* Which sample of its file or folder that is, counted from 0, also in a subset. */
guint qs_samples_original_index(const QsSamples *samples, guint index);
/* For a message: “sample 7 of …”, with its file if it has one. Returns: (transfer full) */
char *qs_describe_sample(const QsSamples *samples, guint index);

QsPreparation qs_samples_preparation(const QsSamples *samples);
/* Whether @options would make the same samples for @graph from the same files. */
gboolean qs_preparation_fits(const QsPreparation *preparation, const QsGraph *graph,
                             const QsSampleOptions *options);

/* Returns: (transfer full) */
QsSampleReader *qs_sample_reader_new(QsSamples *samples);
void qs_sample_reader_free(QsSampleReader *reader);

/* The next sample; call it at most qs_samples_count() times.
 * Returns: (transfer full): of QsTensor, in the order and types of qs_graph_list_feeds() */
GPtrArray *qs_sample_reader_next(QsSampleReader *reader, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsSamples, qs_samples_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsSampleReader, qs_sample_reader_free)
