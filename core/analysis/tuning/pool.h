/* The samples that the tuner draws, with the reference's outputs.
 *
 * They are shuffled, always in the same way, so that the first few stand for all. The search has
 * those before @n_searched, and the others are held out. */
#pragma once

#include "core/analysis/common/runner.h"
#include "core/analysis/tuning/tune.h"

typedef struct {
  const QsModel *model;
  const QsTuneOptions *options;
  QsRunner *reference;
  guint count;
  guint n_searched;
  guint *indices;      /* in options->samples */
  GPtrArray *feeds;    /* for each, of QsTensor */
  GPtrArray *expected; /* likewise; NULL until needed */
} QsPool;

/* Draws as many as @max_bytes hold. Returns: (transfer full) */
QsPool *qs_pool_new(const QsModel *model, const QsModel *reference, const QsTuneOptions *options,
                    gsize max_bytes, const QsJob *job, GError **error);
void qs_pool_free(QsPool *pool);

/* Fails where there is nothing to compare with. Returns: (transfer none): of QsTensor */
const GPtrArray *qs_pool_expected(QsPool *pool, guint index, const QsJob *job, GError **error);
/* 0 without labels. */
gint64 qs_pool_label(const QsPool *pool, guint index);

/* Of the samples whose expected outputs were needed so far. */
QsAccuracy qs_pool_measure_accuracy(const QsPool *pool);

/* The first @count. Returns: (transfer full) */
QsSamples *qs_pool_dup_first(const QsPool *pool, guint count);
/* Where those are in options->samples. Returns: (transfer full): of guint, ascending */
GArray *qs_pool_list_first(const QsPool *pool, guint count);
/* The @count, of those searched on so far, whose top class leads by least: errors matter there.
 * Returns: (transfer full) */
QsSamples *qs_pool_dup_closest_calls(const QsPool *pool, guint count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsPool, qs_pool_free)
