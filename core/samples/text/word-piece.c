/* WordPiece takes the longest token that fits, again and again. WordLevel knows whole words. */
#include "core/samples/text/parts.h"

typedef struct {
  int unknown;
  const char *prefix; /* of a token that goes on with a word */
  double max_characters;
} WordPiece;

static gpointer
read_model(const QsJsonValue *model, QsVocabulary *vocabulary, GError **error)
{
  if (!qs_vocabulary_read(vocabulary, model, error))
    return NULL;

  WordPiece state = {qs_vocabulary_find(vocabulary, qs_json_get_string(model, "unk_token", NULL)),
                     qs_json_get_string(model, "continuing_subword_prefix", "##"),
                     qs_json_get_number(model, "max_input_chars_per_word", 100)};
  return g_memdup2(&state, sizeof state);
}

static gboolean
add_pieces(const WordPiece *model, const QsVocabulary *vocabulary, const char *word, GArray *ids)
{
  g_autoptr(GString) token = g_string_new(NULL);

  for (const char *start = word; *start;) {
    gsize n_prefix = g_string_assign(token, start > word ? model->prefix : "")->len;
    gsize length = strnlen(start, vocabulary->longest);
    int id = -1;

    g_string_append_len(token, start, (gssize)length);
    while (length > 0 && (id = qs_vocabulary_find(
                              vocabulary, g_string_truncate(token, n_prefix + length)->str)) < 0)
      length--;
    if (id < 0)
      return FALSE;
    g_array_append_val(ids, id);
    start += length;
  }
  return TRUE;
}

static gboolean
encode_pieces(gconstpointer state, const QsVocabulary *vocabulary, const char *word, GArray *ids,
              GError **error)
{
  const WordPiece *model = state;
  guint n_before = ids->len;

  return ((double)g_utf8_strlen(word, -1) <= model->max_characters &&
          add_pieces(model, vocabulary, word, ids)) ||
         qs_append_unknown(g_array_set_size(ids, n_before), model->unknown, error);
}

static gboolean
encode_word(gconstpointer state, const QsVocabulary *vocabulary, const char *word, GArray *ids,
            GError **error)
{
  int id = qs_vocabulary_find(vocabulary, word);

  if (id < 0)
    return qs_append_unknown(ids, ((const WordPiece *)state)->unknown, error);
  g_array_append_val(ids, id);
  return TRUE;
}

const QsWordModel qs_word_piece = {"WordPiece", read_model, g_free, encode_pieces};
const QsWordModel qs_word_level = {"WordLevel", read_model, g_free, encode_word};
