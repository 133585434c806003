#include "core/analysis/search/engine-prices.h"

#include "core/analysis/search/excerpt.h"
#include "core/analysis/search/step-kinds.h"
#include "core/analysis/search/step-times.h"
#include "core/graph/ops.h"

#include <math.h>

/* Other work on the machine only ever adds time, so the least of a few runs counts. */
#define MIN_RUNS 2
#define MAX_RUNS 6
#define MACS_TO_RUN 1e9
/* Rivals are profiled twice, in turns, unless the first time took longer than this. */
#define SECOND_TURN_MS 1000.0

typedef struct {
  QsCostModel cost_model;
  QsEngine *engine;
  guint n_threads;
  GHashTable *kernels; /* from a description to a double, in ms */
  GHashTable *layouts; /* likewise */
} Prices;

/* Of one step. */
typedef struct {
  char *kernel;
  char *layout; /* (nullable): NULL where it is priced with the kernel */
} Keys;

/* A variant while it is priced. */
typedef struct {
  const QsVariant *variant;
  Keys *keys;         /* by a handle of its fixed graph */
  GPtrArray *unknown; /* of QsNode: a step for each key without a price */
  gboolean is_refused;
} Pricing;

static gboolean
convolves(const QsNode *step)
{
  return qs_node_has_flag(step, QS_OP_CONVOLVES);
}

/* Each operator once, and marked, of the @steps (of QsNode). */
static void
append_operators(GString *text, char mark, const GPtrArray *steps, gboolean only_convolutions)
{
  gsize start = text->len;

  for (guint i = 0; i < steps->len; i++) {
    const QsNode *step = steps->pdata[i];
    g_autofree char *word = g_strdup_printf("%c%s;", mark, step->op);
    if ((!only_convolutions || convolves(step)) && !strstr(text->str + start, word))
      g_string_append(text, word);
  }
}

/* A runtime may fuse a step with its neighbours in ways that we do not predict; and it chooses the
 * layout around a convolution by the next ones. */
static Keys
describe(const QsNode *step)
{
  g_autofree char *kind = qs_describe_step_kind(step);
  g_autoptr(GPtrArray) before = g_ptr_array_new(), after = g_ptr_array_new();
  const QsValue *output = qs_node_output(step, 0);
  GString *text = g_string_new(kind);

  if (convolves(step)) {
    qs_list_surroundings(step, TRUE, before);
    qs_list_surroundings(step, FALSE, after);
  } else if (!qs_node_has_flag(step, QS_OP_MULTIPLIES_MATRICES)) {
    for (guint i = 0; i < step->inputs->len; i++)
      if (qs_node_input(step, i) && qs_node_input(step, i)->producer)
        g_ptr_array_add(before, qs_node_input(step, i)->producer);
    for (guint i = 0; output && i < output->uses->len; i++)
      g_ptr_array_add(after, qs_value_use(output, i).node);
  }
  append_operators(text, '<', before, convolves(step));
  append_operators(text, '>', after, convolves(step));
  if (convolves(step))
    return (Keys){g_steal_pointer(&kind), g_string_free(text, FALSE)};
  return (Keys){g_string_free(text, FALSE)};
}

/* @wanted: the keys that others are about to measure */
static gboolean
is_new(GHashTable *table, GHashTable *wanted, char *key)
{
  return key && !g_hash_table_contains(table, key) && g_hash_table_add(wanted, key);
}

static Pricing
begin_pricing(const Prices *prices, const QsVariant *variant)
{
  Pricing pricing = {variant, g_new0(Keys, variant->fixed->nodes->len + 1), g_ptr_array_new()};
  g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) layouts = g_hash_table_new(g_str_hash, g_str_equal);

  QS_FOR_EACH_NODE (step, variant->fixed) {
    Keys keys = pricing.keys[step->handle] = describe(step);
    if (is_new(prices->kernels, kernels, keys.kernel) +
        is_new(prices->layouts, layouts, keys.layout))
      g_ptr_array_add(pricing.unknown, step);
  }
  return pricing;
}

static void
clear_pricing(gpointer data)
{
  Pricing *pricing = data;

  for (guint i = 0; i < pricing->variant->fixed->nodes->len; i++) {
    g_free(pricing->keys[i].kernel);
    g_free(pricing->keys[i].layout);
  }
  g_free(pricing->keys);
  g_ptr_array_unref(pricing->unknown);
}

/* @fresh: the keys that this call has entered. Any other keeps its price, or the costs that the
 * search remembers would no longer compare. */
static void
enter(GHashTable *table, GHashTable *fresh, const char *key, double ms)
{
  double *price = g_hash_table_lookup(table, key);

  if (!price) {
    g_hash_table_insert(table, g_strdup(key), price = g_memdup2(&ms, sizeof ms));
    g_hash_table_add(fresh, price);
  } else if (g_hash_table_contains(fresh, price)) {
    *price = fmin(*price, ms);
  }
}

static void
learn(Prices *prices, GHashTable *fresh, const Pricing *pricing, const QsExcerpt *excerpt,
      const GArray *timed)
{
  guint n_nodes = pricing->variant->fixed->nodes->len;
  g_autofree double *kernel_ms = g_new0(double, n_nodes + 1);
  g_autofree double *layout_ms = g_new0(double, n_nodes + 1);

  for (guint i = 0; i < timed->len; i++) {
    const QsEngineStep *row = &g_array_index(timed, QsEngineStep, i);
    const QsNode *step = row->node < excerpt->steps->len ? excerpt->steps->pdata[row->node] : NULL;
    if (step)
      (row->changes_layout && convolves(step) ? layout_ms : kernel_ms)[step->handle] +=
          row->least_ms;
  }
  for (guint i = 0; i < pricing->unknown->len; i++) {
    QsHandle step = ((const QsNode *)pricing->unknown->pdata[i])->handle;
    enter(prices->kernels, fresh, pricing->keys[step].kernel, kernel_ms[step]);
    if (pricing->keys[step].layout)
      enter(prices->layouts, fresh, pricing->keys[step].layout, layout_ms[step]);
  }
}

static guint
count_runs(const QsExcerpt *excerpt)
{
  double macs = 1;

  for (guint i = 0; i < excerpt->steps->len; i++) {
    const QsNode *node = qs_graph_node(excerpt->graph, i), *step = excerpt->steps->pdata[i];
    if (step && qs_node_is_layer(node))
      macs += (double)qs_node_count_macs(step);
  }
  return (guint)CLAMP(MACS_TO_RUN / macs, MIN_RUNS, MAX_RUNS);
}

/* Returns: (transfer full): of QsEngineStep */
static GArray *
profile(const Prices *prices, const QsModel *model, const QsExcerpt *excerpt, const QsJob *job,
        GError **error)
{
  g_autoptr(QsEngineSession) session = qs_engine_load(
      prices->engine, model, excerpt->graph, prices->n_threads, QS_LOAD_FOR_STEPS, job, error);

  return session ? qs_engine_session_time_steps(session, excerpt->feeds, count_runs(excerpt), job,
                                                error)
                 : NULL;
}

/* An excerpt may fail on its made-up numbers, so the whole model has the last word. */
static gboolean
measure(Prices *prices, GHashTable *fresh, Pricing *pricing, const QsJob *job, GError **error)
{
  const GPtrArray *const scopes[] = {pricing->unknown, NULL};

  for (guint i = 0; i < G_N_ELEMENTS(scopes); i++) {
    g_autoptr(QsExcerpt) excerpt = qs_excerpt_new(pricing->variant, scopes[i]);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) timed =
        excerpt ? profile(prices, pricing->variant->model, excerpt, job, &failure) : NULL;
    if (timed) {
      learn(prices, fresh, pricing, excerpt, timed);
      return TRUE;
    }
    if (failure && !(scopes[i] ? qs_is_engine_failure(failure)
                               : g_error_matches(failure, QS_ERROR, QS_ERROR_REFUSED))) {
      g_propagate_error(error, g_steal_pointer(&failure));
      return FALSE;
    }
    g_debug("not priced: %s", failure ? failure->message : "no memory");
  }
  pricing->is_refused = TRUE;
  return TRUE;
}

static double
sum_steps(const Prices *prices, const Pricing *pricing)
{
  double sum = 0;

  if (pricing->is_refused)
    return INFINITY;
  QS_FOR_EACH_NODE (step, pricing->variant->fixed) {
    const Keys *keys = &pricing->keys[step->handle];
    sum += *(const double *)g_hash_table_lookup(prices->kernels, keys->kernel);
    if (keys->layout)
      sum += *(const double *)g_hash_table_lookup(prices->layouts, keys->layout);
  }
  return sum;
}

static gboolean
time_variants(QsCostModel *self, QsVariant *const *variants, guint count, double *latency_ms,
              const QsJob *job, GError **error)
{
  Prices *prices = (Prices *)self;
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Pricing));
  g_autoptr(GHashTable) fresh = g_hash_table_new(NULL, NULL);
  double start = qs_now_ms();

  g_array_set_clear_func(all, clear_pricing);
  for (guint i = 0; i < 2 * count; i++) {
    if (i == count && (count == 1 || qs_now_ms() - start > SECOND_TURN_MS))
      break;
    if (i < count) {
      Pricing pricing = begin_pricing(prices, variants[i]);
      g_array_append_val(all, pricing);
    }

    Pricing *pricing = &g_array_index(all, Pricing, i % count);
    if (pricing->unknown->len > 0 && !pricing->is_refused &&
        !measure(prices, fresh, pricing, job, error))
      return FALSE;
  }
  for (guint i = 0; i < count; i++)
    latency_ms[i] = sum_steps(prices, &g_array_index(all, Pricing, i));
  return TRUE;
}

static void
free_prices(QsCostModel *self)
{
  g_hash_table_unref(((Prices *)self)->kernels);
  g_hash_table_unref(((Prices *)self)->layouts);
  g_free(self);
}

QsCostModel *
qs_engine_prices_new(QsEngine *engine, const QsModel *model, guint n_threads)
{
  if (qs_engine_info_is_builtin(qs_engine_info(engine)))
    return qs_step_times_new(model, n_threads);

  const Prices prices = {{time_variants, free_prices},
                         engine,
                         n_threads,
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
  return g_memdup2(&prices, sizeof prices);
}
