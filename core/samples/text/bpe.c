/* Byte-pair encoding joins neighbours, in the order of a list of merges. */
#include "core/samples/text/parts.h"

#include <glib/gi18n-lib.h>

typedef struct {
  int left, right;
  int result;
} Merge;

typedef struct {
  Merge *merges;               /* in their order, so an address is a rank */
  GHashTable *pairs;           /* of those */
  const char *prefix, *suffix; /* of what does not start a word, and of what ends one */
  const char *unknown;         /* (nullable): NULL to drop what is not known */
  gboolean fuses_unknown, falls_back_on_bytes, prefers_whole_words;
} Bpe;

/* Symbols are linked; one that was joined to its left has -1 as its id. */
typedef struct {
  int id;
  int previous, next;
} Symbol;

typedef struct {
  const Merge *merge;
  int place;
} Candidate;

static guint
hash_pair(gconstpointer key)
{
  const Merge *merge = key;
  return (guint)merge->left * 2654435761u + (guint)merge->right;
}

static gboolean
pairs_equal(gconstpointer a, gconstpointer b)
{
  const Merge *first = a, *second = b;
  return first->left == second->left && first->right == second->right;
}

static void
free_model(gpointer state)
{
  Bpe *model = state;

  g_hash_table_unref(model->pairs);
  g_free(model->merges);
  g_free(model);
}

/* @entry: "a b", or ["a", "b"]. @token: for scratch */
static gboolean
read_merge(const Bpe *model, const QsJsonValue *entry, const QsVocabulary *vocabulary,
           GString *token, Merge *merge)
{
  const QsJsonValue *first = qs_json_item(entry, 0), *second = qs_json_item(entry, 1);
  const char *right;

  if (qs_json_is(first, QS_JSON_STRING) && qs_json_is(second, QS_JSON_STRING)) {
    g_string_assign(token, first->text);
    right = second->text;
  } else if (entry->kind == QS_JSON_STRING && (right = strchr(entry->text, ' '))) {
    g_string_append_len(g_string_truncate(token, 0), entry->text, right - entry->text);
    right++;
  } else {
    return FALSE;
  }
  merge->left = qs_vocabulary_find(vocabulary, token->str);
  merge->right = qs_vocabulary_find(vocabulary, right);
  g_string_append(token, right + strnlen(right, strlen(model->prefix)));
  merge->result = qs_vocabulary_find(vocabulary, token->str);
  return merge->left >= 0 && merge->right >= 0 && merge->result >= 0;
}

static gpointer
read_model(const QsJsonValue *part, QsVocabulary *vocabulary, GError **error)
{
  const QsJsonValue *entries = qs_json_member(part, "merges");
  g_autoptr(GString) token = g_string_new(NULL);

  if (qs_json_get_number(part, "dropout", 0) > 0)
    return QS_FAIL_NULL(error, QS_ERROR_UNSUPPORTED,
                        _("Its “dropout” gives other tokens each time. Set it to null."));
  if (!qs_vocabulary_read(vocabulary, part, error))
    return NULL;

  Bpe *model = g_new(Bpe, 1);
  *model = (Bpe){g_new(Merge, entries ? entries->span : 0),
                 g_hash_table_new(hash_pair, pairs_equal),
                 qs_json_get_string(part, "continuing_subword_prefix", ""),
                 qs_json_get_string(part, "end_of_word_suffix", ""),
                 qs_json_get_string(part, "unk_token", NULL),
                 qs_json_get_boolean(part, "fuse_unk", FALSE),
                 qs_json_get_boolean(part, "byte_fallback", FALSE),
                 qs_json_get_boolean(part, "ignore_merges", FALSE)};
  Merge *merge = model->merges;
  QS_FOR_EACH_JSON(entry, entries)
  {
    if (entry->kind == QS_JSON_STRING && g_str_has_prefix(entry->text, "#version"))
      continue;
    if (!read_merge(model, entry, vocabulary, token, merge)) {
      free_model(model);
      qs_part_fail("merges", error);
      return NULL;
    }
    g_hash_table_add(model->pairs, merge++);
  }
  return model;
}

/* The tokens of single characters, from which the merging starts. */
static gboolean
spell(const Bpe *model, const QsVocabulary *vocabulary, const char *word, GArray *ids,
      GError **error)
{
  g_autoptr(GString) token = g_string_new(NULL);
  int unknown = qs_vocabulary_find(vocabulary, model->unknown);
  gboolean owes_unknown = FALSE;

  for (const char *at = word, *end; *at; at = end) {
    end = g_utf8_next_char(at);
    g_string_append_len(g_string_assign(token, at > word ? model->prefix : ""), at, end - at);
    g_string_append(token, *end ? "" : model->suffix);

    int id = qs_vocabulary_find(vocabulary, token->str);
    if (id < 0 && model->falls_back_on_bytes &&
        qs_vocabulary_spell_bytes(vocabulary, token->str, ids))
      continue;
    if (owes_unknown && (id >= 0 || !model->fuses_unknown) &&
        !qs_append_unknown(ids, unknown, error))
      return FALSE;
    owes_unknown = id < 0 && model->unknown;
    g_array_append_vals(ids, &id, id >= 0);
  }
  return !owes_unknown || qs_append_unknown(ids, unknown, error);
}

static int
compare_candidates(gconstpointer a, gconstpointer b, gpointer unused)
{
  const Candidate *first = a, *second = b;

  if (first->merge != second->merge)
    return first->merge < second->merge ? -1 : 1;
  return first->place - second->place;
}

/* @place: -1 for none. Returns: (nullable): what joins that symbol with the next */
static const Merge *
find_merge(const Bpe *model, const Symbol *symbols, int place)
{
  return place < 0 || symbols[place].next < 0
             ? NULL
             : g_hash_table_lookup(model->pairs,
                                   &(Merge){symbols[place].id, symbols[symbols[place].next].id});
}

static void
propose(const Bpe *model, const Symbol *symbols, int place, GSequence *queue)
{
  Candidate candidate = {find_merge(model, symbols, place), place};

  if (candidate.merge)
    g_sequence_insert_sorted(queue, g_memdup2(&candidate, sizeof candidate), compare_candidates,
                             NULL);
}

/* With a queue, since a word may be a whole text. */
static void
merge_all(const Bpe *model, Symbol *symbols, int count)
{
  g_autoptr(GSequence) queue = g_sequence_new(g_free);

  for (int i = 0; i < count; i++)
    propose(model, symbols, i, queue);
  while (!g_sequence_is_empty(queue)) {
    GSequenceIter *first = g_sequence_get_begin_iter(queue);
    Candidate best = *(Candidate *)g_sequence_get(first);

    g_sequence_remove(first);
    if (find_merge(model, symbols, best.place) != best.merge)
      continue;

    Symbol *left = &symbols[best.place], *right = &symbols[left->next];
    *left = (Symbol){best.merge->result, left->previous, right->next};
    right->id = -1;
    if (left->next >= 0)
      symbols[left->next].previous = best.place;
    propose(model, symbols, left->previous, queue);
    propose(model, symbols, best.place, queue);
  }
}

static gboolean
encode(gconstpointer state, const QsVocabulary *vocabulary, const char *word, GArray *ids,
       GError **error)
{
  const Bpe *model = state;
  int whole = model->prefers_whole_words ? qs_vocabulary_find(vocabulary, word) : -1;
  guint n_before = ids->len;

  if (whole >= 0) {
    g_array_append_val(ids, whole);
    return TRUE;
  }
  if (!spell(model, vocabulary, word, ids, error))
    return FALSE;

  int count = (int)(ids->len - n_before);
  g_autofree Symbol *symbols = g_new(Symbol, count);
  for (int i = 0; i < count; i++)
    symbols[i] = (Symbol){g_array_index(ids, int, n_before + i), i - 1, i + 1 < count ? i + 1 : -1};
  merge_all(model, symbols, count);
  g_array_set_size(ids, n_before);
  for (int i = 0; i < count; i++)
    g_array_append_vals(ids, &symbols[i].id, symbols[i].id >= 0);
  return TRUE;
}

const QsWordModel qs_bpe = {"BPE", read_model, free_model, encode};
