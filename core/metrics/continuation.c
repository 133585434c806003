#include "core/metrics/continuation.h"

static gboolean
ends_text(const QsWriter *writer, gint64 token)
{
  for (guint i = 0; i < writer->end_tokens->len; i++)
    if (g_array_index(writer->end_tokens, QsToken, i).id == token)
      return TRUE;
  return token < 0;
}

GArray *
qs_continue_prompt(const QsWriter *writer, QsRunnable model, const GPtrArray *prompt,
                   const GPtrArray *first, const GArray *wanted, const QsJob *job, GError **error)
{
  g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(gint64));
  g_autoptr(GPtrArray) feeds = g_ptr_array_ref((GPtrArray *)prompt);
  g_autoptr(GPtrArray) outputs = g_ptr_array_ref((GPtrArray *)first);

  for (;;) {
    gint64 token = qs_decoder_pick_token(writer->decoder, outputs);
    g_array_append_val(tokens, token);
    if (tokens->len == writer->max_tokens || ends_text(writer, token) ||
        (wanted && token != g_array_index(wanted, gint64, tokens->len - 1)))
      return g_steal_pointer(&tokens);

    g_autoptr(GPtrArray) last_feeds = g_steal_pointer(&feeds);
    g_autoptr(GPtrArray) last_outputs = g_steal_pointer(&outputs);
    if (!(feeds = qs_decoder_next_feeds(writer->decoder, last_feeds, last_outputs, token, error)) ||
        !(outputs = model.compute(model.data, feeds, job, error)))
      return NULL;
  }
}
