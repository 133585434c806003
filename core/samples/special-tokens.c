#include "core/samples/special-tokens.h"

#include <glib/gi18n-lib.h>

static const char *const settings_names[] = {"generation_config.json", "config.json"};

static gboolean
add(GArray *tokens, gint64 id)
{
  g_array_append_vals(tokens, &(QsToken){(guint32)id}, id >= 0);
  return id >= 0;
}

static gint64
to_id(const QsJsonValue *value)
{
  return qs_json_to_count(value, QS_MAX_TOKEN_ID);
}

/* Whisper's settings may leave the language open, and then name English among the others. */
static void
add_from_settings(GArray *tokens, const QsJsonDocument *settings)
{
  gint64 english = to_id(qs_json_member(qs_settings_member(settings, "lang_to_id"), "<|en|>"));
  gint64 no_timestamps = to_id(qs_settings_member(settings, "no_timestamps_token_id"));

  if (!add(tokens, to_id(qs_settings_member(settings, "decoder_start_token_id"))))
    return;
  add(tokens, to_id(qs_settings_member(settings, "forced_bos_token_id")));
  QS_FOR_EACH_JSON(forced, qs_settings_member(settings, "forced_decoder_ids"))
  if (!add(tokens, to_id(qs_json_item(forced, 1))))
    add(tokens, english);
  if (g_array_index(tokens, QsToken, tokens->len - 1).id != no_timestamps)
    add(tokens, no_timestamps);
}

GArray *
qs_samples_list_start_tokens(const QsSamples *samples, const QsTokenizer *tokenizer, GError **error)
{
  static const char *const of_whisper[] = {"<|startoftranscript|>", "<|en|>", "<|transcribe|>",
                                           "<|notimestamps|>"};
  g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(QsToken));

  for (gsize i = 0; tokens->len == 0 && i < G_N_ELEMENTS(settings_names); i++) {
    g_autoptr(QsJsonDocument) settings = qs_samples_read_settings(samples, settings_names[i]);
    add_from_settings(tokens, settings);
  }
  if (tokens->len == 0 && tokenizer)
    for (gsize i = 0; i < G_N_ELEMENTS(of_whisper); i++)
      add(tokens, qs_tokenizer_find(tokenizer, of_whisper[i]));
  if (tokens->len == 0)
    return QS_FAIL_NULL(
        error, QS_ERROR_FILE,
        _("The decoder’s first token is not known. Put the model’s config.json, with "
          "“decoder_start_token_id”, beside it."));
  return g_steal_pointer(&tokens);
}

GArray *
qs_samples_list_end_tokens(const QsSamples *samples)
{
  static const char *const usual[] = {"<|endoftext|>", "</s>", "<eos>"};
  GArray *tokens = g_array_new(FALSE, FALSE, sizeof(QsToken));
  const QsTokenizer *tokenizer = qs_samples_tokenizer(samples);

  for (gsize i = 0; tokens->len == 0 && i < G_N_ELEMENTS(settings_names); i++) {
    g_autoptr(QsJsonDocument) settings = qs_samples_read_settings(samples, settings_names[i]);
    const QsJsonValue *ids = qs_settings_member(settings, "eos_token_id");
    add(tokens, to_id(ids));
    QS_FOR_EACH_JSON(id, ids)
    add(tokens, to_id(id));
  }
  for (gsize i = 0; tokenizer && tokens->len == 0 && i < G_N_ELEMENTS(usual); i++)
    add(tokens, qs_tokenizer_find(tokenizer, usual[i]));
  return tokens;
}
