/* What turns tokens back into text. Each step makes one list of strings from another. */
#include "core/samples/text/parts.h"

typedef struct Step Step;

typedef struct {
  const char *type;
  /* One of the two: for each token, or for all of them. */
  void (*change)(const Step *step, GString *token, gboolean is_first, gboolean is_last);
  void (*join)(const GPtrArray *tokens, GPtrArray *result);
} Kind;

struct Step {
  const Kind *kind;
  const QsJsonValue *part;
  GRegex *pattern; /* (nullable) */
};

static void
replace(GString *token, const char *old, const char *new)
{
  if (*old && token->len <= QS_MAX_TOKENIZED_BYTES)
    g_string_replace(token, old, new, 0);
}

static void
undo_word_piece(const Step *step, GString *token, gboolean is_first, gboolean is_last)
{
  static const char *const clinging[] = {" .",  " ?",  " !",   " ,",  " n't",
                                         " 'm", " 's", " 've", " 're"};
  const char *prefix = qs_json_get_string(step->part, "prefix", "##");

  if (!is_first && g_str_has_prefix(token->str, prefix))
    g_string_erase(token, 0, (gssize)strlen(prefix));
  else if (!is_first)
    g_string_prepend_c(token, ' ');
  for (gsize i = 0; qs_json_get_boolean(step->part, "cleanup", TRUE) && i < G_N_ELEMENTS(clinging);
       i++)
    replace(token, clinging[i], clinging[i] + 1);
}

static void
undo_metaspace(const Step *step, GString *token, gboolean is_first, gboolean is_last)
{
  gboolean was_prefixed =
      qs_json_get_boolean(step->part, "add_prefix_space", TRUE) &&
      !g_str_equal(qs_json_get_string(step->part, "prepend_scheme", ""), "never");

  replace(token, qs_json_get_string(step->part, "replacement", "▁"),
          is_first && was_prefixed ? "" : " ");
}

static void
undo_suffix(const Step *step, GString *token, gboolean is_first, gboolean is_last)
{
  replace(token, qs_json_get_string(step->part, "suffix", "</w>"), is_last ? "" : " ");
}

static void
replace_pattern(const Step *step, GString *token, gboolean is_first, gboolean is_last)
{
  g_autofree char *text = qs_text_replace_all(step->pattern, token->str,
                                              qs_json_get_string(step->part, "content", ""), NULL);

  if (text)
    g_string_assign(token, text);
}

static void
strip(const Step *step, GString *token, gboolean is_first, gboolean is_last)
{
  const char *content = qs_json_get_string(step->part, "content", " ");
  gint64 n_left = qs_json_to_count(qs_json_member(step->part, "start"), QS_MAX_TOKENIZER_STEPS);
  gint64 n_right = qs_json_to_count(qs_json_member(step->part, "stop"), QS_MAX_TOKENIZER_STEPS);

  while (n_left-- > 0 && g_str_has_prefix(token->str, content))
    g_string_erase(token, 0, (gssize)strlen(content));
  while (n_right-- > 0 && g_str_has_suffix(token->str, content))
    g_string_truncate(token, token->len - strlen(content));
}

static void
fuse(const GPtrArray *tokens, GPtrArray *result)
{
  GString *text = g_string_new(NULL);

  for (guint i = 0; i < tokens->len; i++)
    g_string_append(text, tokens->pdata[i]);
  g_ptr_array_add(result, g_string_free(text, FALSE));
}

/* An added token may be in plain text. */
static void
undo_byte_level(const GPtrArray *tokens, GPtrArray *result)
{
  g_autoptr(GString) bytes = g_string_new(NULL);

  for (guint i = 0; i < tokens->len; i++) {
    const char *at = tokens->pdata[i];
    gsize n_before = bytes->len;
    for (int byte; *at && (byte = qs_symbol_to_byte(g_utf8_get_char(at))) >= 0;
         at = g_utf8_next_char(at))
      g_string_append_c(bytes, (char)byte);
    if (*at)
      g_string_append(g_string_truncate(bytes, n_before), tokens->pdata[i]);
  }
  g_ptr_array_add(result, g_utf8_make_valid(bytes->str, (gssize)bytes->len));
}

static gboolean
is_byte_token(const char *token)
{
  return g_str_has_prefix(token, "<0x") && g_ascii_isxdigit(token[3]) &&
         g_ascii_isxdigit(token[4]) && g_str_equal(token + 5, ">");
}

static void
undo_byte_fallback(const GPtrArray *tokens, GPtrArray *result)
{
  g_autoptr(GString) bytes = g_string_new(NULL);

  for (guint i = 0; i <= tokens->len; i++) {
    const char *token = i < tokens->len ? tokens->pdata[i] : NULL;
    if (token && is_byte_token(token)) {
      g_string_append_c(bytes, (char)g_ascii_strtoull(token + 3, NULL, 16));
      continue;
    }
    if (bytes->len > 0)
      g_ptr_array_add(result, g_utf8_make_valid(bytes->str, (gssize)bytes->len));
    g_string_truncate(bytes, 0);
    if (token)
      g_ptr_array_add(result, g_strdup(token));
  }
}

static void
add_space(const Step *step, GString *token, gboolean is_first, gboolean is_last)
{
  g_string_prepend(token, is_first ? "" : " ");
}

static const Kind without_decoder = {NULL, add_space};
static const Kind kinds[] = {
    {"WordPiece", undo_word_piece},
    {"Metaspace", undo_metaspace},
    {"BPEDecoder", undo_suffix},
    {"Replace", replace_pattern},
    {"Strip", strip},
    {"Fuse", .join = fuse},
    {"ByteLevel", .join = undo_byte_level},
    {"ByteFallback", .join = undo_byte_fallback},
};

static gboolean
add_part(GArray *steps, const QsJsonValue *part, GError **error)
{
  Step step = {.part = part};

  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
    if (qs_part_is(part, kinds[i].type))
      step.kind = &kinds[i];
  if (!step.kind)
    return qs_part_refuse(part, "decoder", error);
  if (step.kind->change == replace_pattern && !(step.pattern = qs_part_read_pattern(part, error)))
    return FALSE;
  g_array_append_val(steps, step);
  return TRUE;
}

static void
clear_step(gpointer step)
{
  g_clear_pointer(&((Step *)step)->pattern, g_regex_unref);
}

GArray *
qs_detokenizer_new(const QsJsonValue *part, GError **error)
{
  g_autoptr(GPtrArray) parts = qs_part_list_steps(part, "decoders", error);
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));

  g_array_set_clear_func(steps, clear_step);
  g_array_append_vals(steps, &(Step){&without_decoder}, !part);
  for (guint i = 0; parts && i < parts->len; i++)
    if (!add_part(steps, parts->pdata[i], error))
      return NULL;
  return parts ? g_steal_pointer(&steps) : NULL;
}

char *
qs_detokenize(const GArray *detokenizer, const GPtrArray *tokens)
{
  g_autoptr(GPtrArray) texts = g_ptr_array_ref((GPtrArray *)tokens);
  g_autoptr(GPtrArray) whole = g_ptr_array_new();

  for (guint i = 0; i < detokenizer->len; i++) {
    const Step *step = &g_array_index(detokenizer, Step, i);
    g_autoptr(GPtrArray) before = texts;

    texts = g_ptr_array_new_with_free_func(g_free);
    if (step->kind->join)
      step->kind->join(before, texts);
    for (guint j = 0; step->kind->change && j < before->len; j++) {
      GString *token = g_string_new(before->pdata[j]);
      step->kind->change(step, token, j == 0, j + 1 == before->len);
      g_ptr_array_add(texts, g_string_free(token, FALSE));
    }
  }
  fuse(texts, whole);
  return whole->pdata[0];
}
