#include "core/samples/decoder.h"

#include "core/samples/token-inputs.h"

#include <glib/gi18n-lib.h>

struct QsDecoder {
  GArray *inputs; /* of QsTokenInput */
  guint logits;
};

static gboolean
is_named_as_cache(const QsValue *output)
{
  return qs_cache_name_tail(output->name, "present") != NULL;
}

gboolean
qs_graph_output_is_cache(const QsGraph *graph, guint index)
{
  if (!is_named_as_cache(graph->outputs->pdata[index]))
    return FALSE;
  /* Something must be left to judge. */
  for (guint i = 0; i < graph->outputs->len; i++)
    if (!is_named_as_cache(graph->outputs->pdata[i]))
      return TRUE;
  return FALSE;
}

/* Returns: -1 for none */
static int
find_logits(const QsGraph *graph, gboolean is_surely_decoder)
{
  int first = -1;

  for (guint i = 0; i < graph->outputs->len; i++) {
    const QsValue *output = graph->outputs->pdata[i];
    if (is_named_as_cache(output) || strstr(output->name, "hidden"))
      continue;
    if (strstr(output->name, "logits") && (is_surely_decoder || output->type.shape.rank == 3))
      return (int)i;
    if (first < 0 && is_surely_decoder)
      first = (int)i;
  }
  return first;
}

QsDecoder *
qs_decoder_new(const QsGraph *graph)
{
  g_autoptr(QsDecoder) decoder = g_new(QsDecoder, 1);

  decoder->inputs = qs_token_inputs_new(graph);

  int logits =
      find_logits(graph, qs_decoder_takes_cache(decoder) || qs_decoder_needs_encoder(decoder));
  decoder->logits = (guint)logits;
  return logits >= 0 && qs_token_inputs_find(decoder->inputs, QS_INPUT_IDS) >= 0
             ? g_steal_pointer(&decoder)
             : NULL;
}

void
qs_decoder_free(QsDecoder *decoder)
{
  g_array_unref(decoder->inputs);
  g_free(decoder);
}

gboolean
qs_decoder_takes_cache(const QsDecoder *decoder)
{
  return qs_token_inputs_find(decoder->inputs, QS_INPUT_CACHE) >= 0;
}

gboolean
qs_decoder_needs_encoder(const QsDecoder *decoder)
{
  return qs_token_inputs_find(decoder->inputs, QS_INPUT_ENCODER_STATES) >= 0;
}

guint
qs_decoder_ids(const QsDecoder *decoder)
{
  return (guint)qs_token_inputs_find(decoder->inputs, QS_INPUT_IDS);
}

guint
qs_decoder_logits(const QsDecoder *decoder)
{
  return decoder->logits;
}

gint64
qs_decoder_pick_token(const QsDecoder *decoder, const GPtrArray *outputs)
{
  const QsTensor *logits = outputs->pdata[decoder->logits];

  if (logits->count == 0 || logits->shape.rank == 0)
    return -1;

  gsize first = logits->count - (gsize)logits->shape.dims[logits->shape.rank - 1], best = first;
  for (gsize i = first; i < logits->count; i++)
    if (qs_tensor_get(logits, i) > qs_tensor_get(logits, best))
      best = i;
  return (gint64)(best - first);
}

/* Returns: how many tokens the cache holds after that step */
static guint
pass_on(const QsDecoder *decoder, const GPtrArray *feeds, const GPtrArray *outputs,
        QsTensor **given)
{
  guint n_past = 0;

  for (guint i = 0; i < decoder->inputs->len; i++) {
    const QsTokenInput *input = &g_array_index(decoder->inputs, QsTokenInput, i);
    QsTensor *feed = feeds->pdata[i];

    if (input->role == QS_INPUT_ENCODER_STATES || input->role == QS_INPUT_ENCODER_MASK)
      given[i] = feed;
    if (input->role != QS_INPUT_CACHE)
      continue;
    /* After the first step, a merged decoder gives only a stand-in for the encoder's part. */
    given[i] = input->output < 0 || (input->is_of_encoder && feed->count > 0)
                   ? feed
                   : outputs->pdata[input->output];
    if (!input->is_of_encoder && input->length_axis >= 0 &&
        input->length_axis < given[i]->shape.rank)
      n_past = (guint)given[i]->shape.dims[input->length_axis];
  }
  return n_past;
}

GPtrArray *
qs_decoder_next_feeds(const QsDecoder *decoder, const GPtrArray *feeds, const GPtrArray *outputs,
                      gint64 token, GError **error)
{
  const QsTensor *ids = feeds->pdata[qs_decoder_ids(decoder)];
  g_autofree QsTensor **given = g_new0(QsTensor *, feeds->len);
  g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(QsToken));
  g_autoptr(GPtrArray) next = qs_tensor_list_new();

  if (!qs_token_inputs_check(decoder->inputs, qs_decoder_needs_encoder(decoder), error))
    return NULL;
  if (qs_token_inputs_fixed_length(decoder->inputs) > 0 || token < 0)
    return QS_FAIL_NULL(error, QS_ERROR_DATA, _("The model cannot be given one more token."));

  guint n_past = pass_on(decoder, feeds, outputs, given);
  for (gsize i = 0; !qs_decoder_takes_cache(decoder) && i < ids->count; i++)
    g_array_append_vals(tokens, &(QsToken){(guint32)qs_tensor_get_int(ids, i)}, 1);
  g_array_append_vals(tokens, &(QsToken){(guint32)token}, 1);

  const QsTokenStep step = {(const QsToken *)tokens->data, tokens->len, n_past, NULL, given};
  return qs_token_inputs_fill(decoder->inputs, &step, next, error) ? g_steal_pointer(&next) : NULL;
}
