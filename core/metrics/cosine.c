/* The mean cosine between each sample's embedding and the reference's. */
#include "core/metrics/output-roles.h"
#include "core/samples/token-inputs.h"

#include <glib/gi18n-lib.h>
#include <math.h>

typedef struct {
  int mask; /* its place among the feeds, or -1 */
  gboolean takes_tokens;
  guint n_outputs;
  guint outputs[]; /* their places among the graph's */
} Embeddings;

/* Such as “sentence_embedding” beside “token_embeddings”. */
static gboolean
is_pooled_embedding(const QsValue *output)
{
  return qs_output_is_embedding(output) && strstr(output->name, "embed") &&
         output->type.shape.rank != 3;
}

static gboolean
has_numbers(const QsValue *output)
{
  QsDtype dtype = output->type.dtype;
  const QsShape *shape = &output->type.shape;

  return dtype != QS_DTYPE_S64 && dtype != QS_DTYPE_S32 && dtype != QS_DTYPE_BOOL &&
         dtype != QS_DTYPE_STRING && !(qs_shape_is_static(shape) && qs_shape_count(shape) < 2);
}

static void
choose_outputs(const QsCase *judged, Embeddings *found)
{
  for (guint i = 0; i < judged->n_outputs; i++)
    if (has_numbers(qs_case_output(judged, i)) &&
        (judged->are_named || is_pooled_embedding(qs_case_output(judged, i))))
      found->outputs[found->n_outputs++] = judged->outputs[i];
  for (guint i = 0; found->n_outputs == 0 && i < judged->n_outputs; i++)
    if (has_numbers(qs_case_output(judged, i)))
      found->outputs[found->n_outputs++] = judged->outputs[i];
}

static gboolean
fit(const QsCase *judged, gpointer *state, GError **error)
{
  g_autoptr(GArray) inputs = qs_token_inputs_new(judged->model->graph);
  Embeddings *found = *state = g_malloc0(sizeof *found + judged->n_outputs * sizeof(guint));

  if (!qs_case_check_no_boxes(judged, error))
    return FALSE;
  if (!judged->are_named && qs_case_find_logits(judged) >= 0)
    return QS_FAIL(error, QS_ERROR_MODEL, _("It scores tokens, and gives no embedding."));
  found->mask = qs_token_inputs_find(inputs, QS_INPUT_MASK);
  found->takes_tokens = qs_token_inputs_find(inputs, QS_INPUT_IDS) >= 0;
  choose_outputs(judged, found);

  g_autofree char *outputs = qs_case_describe_outputs(judged);
  return found->n_outputs > 0 ||
         QS_FAIL(error, QS_ERROR_MODEL, _("There is no embedding in %s."), outputs);
}

/* How one output falls into embeddings, each of which is the sum of its tokens. */
typedef struct {
  gsize n_embeddings, n_tokens, width;
  const QsTensor *mask; /* (nullable) */
} Layout;

static Layout
find_layout(const Embeddings *embeddings, const GPtrArray *feeds, const QsTensor *output)
{
  const QsShape *shape = &output->shape;
  const QsShape *fed = feeds->len > 0 ? &((const QsTensor *)feeds->pdata[0])->shape : NULL;
  gboolean is_batch = fed && fed->rank > 1 && shape->rank > 1 && shape->dims[0] == fed->dims[0];
  Layout layout = {is_batch ? (gsize)shape->dims[0] : 1, 1};

  if (embeddings->takes_tokens && is_batch && shape->rank == 3) {
    layout.n_tokens = (gsize)shape->dims[1];
    if (embeddings->mask >= 0 && qs_mask_covers(feeds->pdata[embeddings->mask], shape))
      layout.mask = feeds->pdata[embeddings->mask];
  }
  layout.width = output->count / MAX(layout.n_embeddings * layout.n_tokens, 1);
  return layout;
}

/* Returns: (transfer full) */
static double *
pool(const QsTensor *output, const Layout *layout, gsize embedding)
{
  const void *data = qs_tensor_data(output, NULL);
  double *sum = g_new0(double, layout->width + 1);

  for (gsize token = embedding * layout->n_tokens; token < (embedding + 1) * layout->n_tokens;
       token++)
    if (!layout->mask || qs_mask_keeps(layout->mask, &output->shape, token))
      for (gsize i = 0; i < layout->width; i++)
        sum[i] += qs_get_number(output, data, token * layout->width + i);
  return sum;
}

/* Returns: one less the cosine */
static double
find_distance(const double *a, const double *b, gsize count)
{
  double a_length = 0, b_length = 0, squares = 0;

  for (gsize i = 0; i < count; i++) {
    a_length += a[i] * a[i];
    b_length += b[i] * b[i];
  }
  if (a_length == 0 || b_length == 0)
    return a_length != b_length;

  /* From the chord, which keeps its digits where the two are close. */
  double a_scale = 1 / sqrt(a_length), b_scale = 1 / sqrt(b_length);
  for (gsize i = 0; i < count; i++)
    squares += pow(a[i] * a_scale - b[i] * b_scale, 2);
  return squares / 2;
}

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  const Embeddings *embeddings = sample->state;
  QsSampleLoss sum = {0};

  for (guint i = 0; i < embeddings->n_outputs; i++) {
    const QsTensor *actual = sample->actual->pdata[embeddings->outputs[i]];
    const QsTensor *expected = sample->expected->pdata[embeddings->outputs[i]];
    Layout layout = find_layout(embeddings, sample->feeds, expected);
    gboolean matches = qs_shape_equal(&actual->shape, &expected->shape);

    for (gsize k = 0; k < layout.n_embeddings; k++) {
      g_autofree double *ours = matches ? pool(actual, &layout, k) : NULL;
      g_autofree double *theirs = pool(expected, &layout, k);
      sum.counted += matches ? find_distance(ours, theirs, layout.width) : 1;
      sum.weight++;
    }
  }
  sum.expected = sum.counted;
  return qs_sample_loss_new_mean(sum);
}

static double
feel(const QsJudgedSample *sample)
{
  g_autofree QsSampleLoss *loss = record(sample, NULL);

  return loss->counted;
}

static double
complement(double number)
{
  return 1 - number;
}

const QsMetric qs_metric_cosine = {
    .name = "cosine",
    .title = N_("Cosine of the embedding"),
    .unit = "",
    .axis_unit = "",
    .n_decimals = 4,
    .higher_is_better = TRUE,
    .as_value = "{number}",
    .as_score = N_("cosine {number}"),
    .as_budget = N_("a cosine of {number} with {reference}"),
    .budget = {0, 1, .usual = 0.995, .step = 0.001, .takes = N_("a number from 0 to 1")},
    .only_adds_up = TRUE,
    .fit = fit,
    .record = record,
    .summarize = qs_summarize_mean,
    .to_value = complement,
    .to_loss = complement,
    .feel = feel,
};
