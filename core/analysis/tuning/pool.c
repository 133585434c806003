#include "core/analysis/tuning/pool.h"

#include "core/analysis/errors/reference.h"
#include "core/analysis/tuning/tally.h"
#include "core/analysis/tuning/variant.h"

#include <glib/gi18n-lib.h>
#include <stdlib.h>

#define MIN_SAMPLES 2
#define HELD_OUT_SHARE 3
#define SEED 1

typedef struct {
  double key;
  guint index;
} Keyed;

static int
compare_keys(const void *first, const void *second)
{
  const Keyed *a = first, *b = second;

  if (a->key != b->key)
    return a->key < b->key ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

/* Sorts @places, which are in the pool, into the order of the file. */
static GArray *
list_indices(const QsPool *pool, Keyed *places, guint count)
{
  GArray *indices = g_array_sized_new(FALSE, FALSE, sizeof(guint), count);

  for (guint i = 0; i < count; i++)
    places[i].key = pool->indices[places[i].index];
  qsort(places, count, sizeof *places, compare_keys);
  for (guint i = 0; i < count; i++)
    g_array_append_val(indices, pool->indices[places[i].index]);
  return indices;
}

/* Sorts @places likewise. */
static QsSamples *
dup_subset(const QsPool *pool, Keyed *places, guint count)
{
  g_autoptr(GArray) indices = list_indices(pool, places, count);

  return qs_samples_subset(pool->options->samples, &g_array_index(indices, guint, 0), count);
}

static Keyed *
list_first(guint count)
{
  Keyed *places = g_new(Keyed, count);

  for (guint i = 0; i < count; i++)
    places[i] = (Keyed){0, i};
  return places;
}

static gsize
count_bytes(const GPtrArray *tensors)
{
  gsize n_bytes = 0;

  for (guint i = 0; i < tensors->len; i++)
    n_bytes += ((const QsTensor *)tensors->pdata[i])->n_bytes;
  return n_bytes;
}

/* Returns: what one sample and its outputs take; 0 on an error */
static gsize
weigh_sample(QsPool *pool, const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(pool->options->samples);
  g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
  g_autoptr(GPtrArray) outputs =
      feeds ? qs_reference_compute(pool->reference, pool->model, feeds, job, error) : NULL;

  return outputs ? count_bytes(feeds) + count_bytes(outputs) + 1 : 0;
}

static guint *
shuffle(guint count)
{
  g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
  guint *indices = g_new0(guint, count);

  for (guint i = 0; i < count; i++) {
    guint other = (guint)g_rand_int_range(rand, 0, (gint32)i + 1);
    indices[i] = indices[other];
    indices[other] = i;
  }
  return indices;
}

static gboolean
read_feeds(QsPool *pool, const QsJob *job, GError **error)
{
  g_autofree Keyed *places = list_first(pool->count);
  g_autoptr(QsSamples) drawn = dup_subset(pool, places, pool->count);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(drawn);

  for (guint i = 0; i < pool->count; i++)
    if (!qs_job_report(job, (double)i / pool->count, _("Reading samples"), error) ||
        !(pool->feeds->pdata[places[i].index] = qs_sample_reader_next(reader, error)))
      return FALSE;
  return TRUE;
}

static void
free_tensors(gpointer tensors)
{
  if (tensors)
    g_ptr_array_unref(tensors);
}

QsPool *
qs_pool_new(const QsModel *model, const QsModel *reference, const QsTuneOptions *options,
            gsize max_bytes, const QsJob *job, GError **error)
{
  guint n_given = qs_samples_count(options->samples);
  guint count = qs_samples_count_up_to(options->samples, options->max_samples);
  g_autoptr(QsPool) pool = g_new(QsPool, 1);

  *pool = (QsPool){model, options, .indices = shuffle(n_given),
                   .feeds = g_ptr_array_new_with_free_func(free_tensors),
                   .expected = g_ptr_array_new_with_free_func(free_tensors)};
  if (count < MIN_SAMPLES) {
    g_set_error(error, QS_ERROR, QS_ERROR_DATA,
                _("Tuning needs at least two samples, so that it can check its answer on one that "
                  "it did not search on"));
    return NULL;
  }
  /* Fusion changes floats by too little to change a class, and is faster. */
  static const QsTargetChoice builtin = {&qs_target_builtin};
  gboolean fuses = options->metric != QS_METRIC_SQNR && !qs_graph_has_integers(reference->graph);
  pool->reference = qs_runner_new(reference, reference->graph, fuses ? &builtin : NULL,
                                  options->n_threads, job, error);

  gsize n_bytes = pool->reference ? weigh_sample(pool, job, error) : 0;
  if (n_bytes == 0)
    return NULL;
  pool->count = (guint)CLAMP(max_bytes / n_bytes, MIN_SAMPLES, count);
  pool->n_searched = pool->count - MAX(pool->count / HELD_OUT_SHARE, 1);
  g_ptr_array_set_size(pool->feeds, (int)pool->count);
  g_ptr_array_set_size(pool->expected, (int)pool->count);
  return read_feeds(pool, job, error) ? g_steal_pointer(&pool) : NULL;
}

void
qs_pool_free(QsPool *pool)
{
  g_clear_pointer(&pool->reference, qs_runner_free);
  g_ptr_array_unref(pool->expected);
  g_ptr_array_unref(pool->feeds);
  g_free(pool->indices);
  g_free(pool);
}

const GPtrArray *
qs_pool_expected(QsPool *pool, guint index, const QsJob *job, GError **error)
{
  if (pool->expected->pdata[index])
    return pool->expected->pdata[index];

  g_autoptr(GPtrArray) expected =
      qs_reference_compute(pool->reference, pool->model, pool->feeds->pdata[index], job, error);
  if (expected &&
      qs_check_expected(pool->model, expected, pool->options->samples, pool->indices[index], error))
    pool->expected->pdata[index] = g_steal_pointer(&expected);
  return pool->expected->pdata[index];
}

gint64
qs_pool_label(const QsPool *pool, guint index)
{
  const QsSamples *samples = pool->options->samples;

  return qs_samples_have_labels(samples) ? qs_samples_label(samples, pool->indices[index]) : 0;
}

QsAccuracy
qs_pool_measure_accuracy(const QsPool *pool)
{
  QsAccuracy accuracy = {0};
  guint n_right = 0;

  for (guint i = 0; qs_samples_have_labels(pool->options->samples) && i < pool->count; i++) {
    gint64 top;
    gsize n_classes;
    if (!pool->expected->pdata[i] || !qs_top_class(pool->expected->pdata[i], &top, &n_classes))
      continue;
    n_right += top == qs_pool_label(pool, i);
    accuracy.n_samples++;
    accuracy.by_chance = n_classes > 0 ? 100.0 / (double)n_classes : 0;
  }
  accuracy.percent = 100.0 * n_right / MAX(accuracy.n_samples, 1);
  return accuracy;
}

QsSamples *
qs_pool_dup_first(const QsPool *pool, guint count)
{
  g_autofree Keyed *places = list_first(count);

  return dup_subset(pool, places, count);
}

GArray *
qs_pool_list_first(const QsPool *pool, guint count)
{
  g_autofree Keyed *places = list_first(count);

  return list_indices(pool, places, count);
}

QsSamples *
qs_pool_dup_closest_calls(const QsPool *pool, guint count)
{
  g_autofree Keyed *places = list_first(pool->n_searched);

  for (guint i = 0; i < pool->n_searched; i++)
    places[i].key =
        pool->expected->pdata[i] ? qs_top_margin(pool->expected->pdata[i]) : G_MAXDOUBLE;
  qsort(places, pool->n_searched, sizeof *places, compare_keys);
  return dup_subset(pool, places, MIN(count, pool->n_searched));
}
