#include "core/samples/text/parts.h"

#include <glib/gi18n-lib.h>

struct QsTokenizer {
  QsJsonDocument *document; /* whose strings the parts use */
  QsVocabulary vocabulary;
  const QsWordModel *model;
  gpointer model_state;
  QsAddedTokens *added;
  GArray *normalizer, *pre_tokenizer, *detokenizer;
  QsTemplate *template;
  QsTokenizerHabits habits;
};

static gboolean
read_model(QsTokenizer *tokenizer, const QsJsonValue *part, GError **error)
{
  static const QsWordModel *const models[] = {&qs_word_piece, &qs_word_level, &qs_bpe, &qs_unigram};

  for (gsize i = 0; i < G_N_ELEMENTS(models); i++)
    if (qs_part_is(part, models[i]->type))
      tokenizer->model = models[i];
  /* Early files do not name the type. */
  if (part && !qs_json_member(part, "type"))
    tokenizer->model = qs_json_member(part, "merges")                             ? &qs_bpe
                       : qs_json_is(qs_json_member(part, "vocab"), QS_JSON_ARRAY) ? &qs_unigram
                       : qs_json_member(part, "continuing_subword_prefix")        ? &qs_word_piece
                                                                                  : &qs_word_level;
  if (!tokenizer->model)
    return qs_part_refuse(part, "model", error);
  tokenizer->model_state = tokenizer->model->read(part, &tokenizer->vocabulary, error);
  return tokenizer->model_state != NULL;
}

static void
read_habits(QsTokenizer *tokenizer, const QsJsonValue *root)
{
  static const char *const usual_padding[] = {"[PAD]", "<pad>", "<|pad|>", "<|endoftext|>"};
  const QsJsonValue *truncation = qs_json_member(root, "truncation");
  const QsJsonValue *padding = qs_json_member(root, "padding");
  gint64 length = qs_json_to_count(qs_json_member(truncation, "max_length"), G_MAXINT32);
  gint64 id = qs_json_to_count(qs_json_member(padding, "pad_id"), QS_MAX_TOKEN_ID);
  gint64 type = qs_json_to_count(qs_json_member(padding, "pad_type_id"), QS_MAX_TOKEN_ID);

  for (gsize i = 0; id < 0 && i < G_N_ELEMENTS(usual_padding); i++)
    id = qs_tokenizer_find(tokenizer, usual_padding[i]);
  tokenizer->habits = (QsTokenizerHabits){
      (guint)MAX(length, 0),
      g_str_equal(qs_json_get_string(truncation, "direction", ""), "Left"),
      g_str_equal(qs_json_get_string(padding, "direction", ""), "Left"),
      {(guint32)MAX(id, 0), (guint32)MAX(type, 0)},
  };
}

static gboolean
read_parts(QsTokenizer *self, const QsJsonValue *root, GError **error)
{
  return read_model(self, qs_json_member(root, "model"), error) &&
         (self->normalizer = qs_normalizer_new(qs_json_member(root, "normalizer"), error)) &&
         (self->pre_tokenizer =
              qs_pre_tokenizer_new(qs_json_member(root, "pre_tokenizer"), error)) &&
         (self->template = qs_template_new(qs_json_member(root, "post_processor"), error)) &&
         (self->detokenizer = qs_detokenizer_new(qs_json_member(root, "decoder"), error)) &&
         (self->added =
              qs_added_tokens_new(qs_json_member(root, "added_tokens"), self->normalizer, error));
}

QsTokenizer *
qs_tokenizer_read(const char *path, GError **error)
{
  g_autoptr(QsTokenizer) tokenizer = g_new0(QsTokenizer, 1);

  qs_vocabulary_init(&tokenizer->vocabulary);
  tokenizer->document = qs_json_read(path, _("a tokenizer.json"), error);
  if (!tokenizer->document)
    return NULL;
  if (!read_parts(tokenizer, tokenizer->document->root, error)) {
    g_prefix_error(error, _("Cannot use the tokenizer “%s”. "), path);
    return NULL;
  }
  read_habits(tokenizer, tokenizer->document->root);
  return g_steal_pointer(&tokenizer);
}

void
qs_tokenizer_free(QsTokenizer *tokenizer)
{
  if (tokenizer->model_state)
    tokenizer->model->free(tokenizer->model_state);
  qs_vocabulary_clear(&tokenizer->vocabulary);
  g_clear_pointer(&tokenizer->added, qs_added_tokens_free);
  g_clear_pointer(&tokenizer->normalizer, g_array_unref);
  g_clear_pointer(&tokenizer->pre_tokenizer, g_array_unref);
  g_clear_pointer(&tokenizer->detokenizer, g_array_unref);
  g_clear_pointer(&tokenizer->template, qs_template_free);
  g_clear_pointer(&tokenizer->document, qs_json_document_free);
  g_free(tokenizer);
}

const QsTokenizerHabits *
qs_tokenizer_habits(const QsTokenizer *tokenizer)
{
  return &tokenizer->habits;
}

static gboolean
encode_words(const QsTokenizer *tokenizer, const char *text, gboolean is_first, GArray *ids,
             GError **error)
{
  g_autoptr(GPtrArray) words = qs_pre_tokenize(tokenizer->pre_tokenizer, text, is_first, error);

  for (guint i = 0; words && i < words->len; i++)
    if (!tokenizer->model->encode(tokenizer->model_state, &tokenizer->vocabulary, words->pdata[i],
                                  ids, error))
      return FALSE;
  return words != NULL;
}

/* Added tokens are looked for twice: in the raw text, and in what lies between those once it is
 * normalized. */
static gboolean
encode_segments(const QsTokenizer *tokenizer, const char *text, gboolean is_normalized,
                gboolean is_first, GArray *ids, GError **error)
{
  g_autoptr(GArray) segments = qs_added_tokens_split(tokenizer->added, text, is_normalized);

  for (guint i = 0; i < segments->len; i++, is_first = FALSE) {
    const QsSegment *segment = &g_array_index(segments, QsSegment, i);
    if (segment->id >= 0) {
      g_array_append_val(ids, segment->id);
      continue;
    }

    g_autofree char *part = g_strndup(text + segment->start, segment->end - segment->start);
    g_autofree char *normal =
        is_normalized ? NULL : qs_normalize(tokenizer->normalizer, part, error);
    if (!(is_normalized ? encode_words(tokenizer, part, is_first, ids, error)
                        : normal && encode_segments(tokenizer, normal, TRUE, is_first, ids, error)))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (transfer full): of int */
static GArray *
encode_text(const QsTokenizer *tokenizer, const char *text, GError **error)
{
  g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));
  gboolean ok = strlen(text) <= QS_MAX_TOKENIZED_BYTES
                    ? encode_segments(tokenizer, text, FALSE, TRUE, ids, error)
                    : qs_fail_as_too_long(error);

  return ok ? g_steal_pointer(&ids) : NULL;
}

static void
cut(const QsTokenizer *tokenizer, GArray *ids, guint length)
{
  if (ids->len > length)
    g_array_remove_range(ids, tokenizer->habits.cuts_left ? 0 : length, ids->len - length);
}

GArray *
qs_tokenizer_encode(const QsTokenizer *tokenizer, const char *text, const char *pair,
                    guint max_tokens, GError **error)
{
  g_autoptr(GArray) first = encode_text(tokenizer, text, error);
  g_autoptr(GArray) second = first ? encode_text(tokenizer, pair ? pair : "", error) : NULL;
  guint n_special = qs_template_count_special(tokenizer->template, pair != NULL);

  if (!second)
    return NULL;
  if (max_tokens > 0 && max_tokens <= n_special)
    return QS_FAIL_NULL(error, QS_ERROR_DATA,
                        _("A length of %u leaves no room beside the %u special tokens."),
                        max_tokens, n_special);

  guint room = max_tokens > 0 ? max_tokens - n_special : G_MAXUINT;
  GArray *shorter = first->len > second->len ? second : first;
  cut(tokenizer, shorter, room / 2);
  cut(tokenizer, shorter == first ? second : first, room - shorter->len);
  return qs_template_apply(tokenizer->template, first, pair ? second : NULL);
}

/* Returns: (nullable) */
static const char *
find_token(const QsTokenizer *tokenizer, gint64 id)
{
  const char *added = qs_vocabulary_token(qs_added_tokens_vocabulary(tokenizer->added), id);

  return added ? added : qs_vocabulary_token(&tokenizer->vocabulary, id);
}

char *
qs_tokenizer_decode(const QsTokenizer *tokenizer, const gint64 *ids, gsize count,
                    gboolean skips_special)
{
  g_autoptr(GPtrArray) tokens = g_ptr_array_new();

  for (gsize i = 0; i < count; i++) {
    const char *token = find_token(tokenizer, ids[i]);
    if (token && !(skips_special && qs_added_token_is_special(tokenizer->added, ids[i])))
      g_ptr_array_add(tokens, (gpointer)token);
  }
  return qs_detokenize(tokenizer->detokenizer, tokens);
}

char *
qs_tokenizer_dup_token_text(const QsTokenizer *tokenizer, gint64 id)
{
  const char *token = find_token(tokenizer, id);
  g_autoptr(GPtrArray) tokens = g_ptr_array_new();

  if (!token)
    return g_strdup("");
  /* A letter goes before it, since a text's first token loses its space. */
  g_ptr_array_add(tokens, (gpointer) "a");
  g_ptr_array_add(tokens, (gpointer)token);

  g_autofree char *text = qs_detokenize(tokenizer->detokenizer, tokens);
  return g_strdup(text + (*text == 'a'));
}

gint64
qs_tokenizer_find(const QsTokenizer *tokenizer, const char *token)
{
  int added = qs_vocabulary_find(qs_added_tokens_vocabulary(tokenizer->added), token);

  return added >= 0 ? added : qs_vocabulary_find(&tokenizer->vocabulary, token);
}
