/* What parts a text into words, within which tokens are found. */
#include "core/samples/text/parts.h"

#define SPACE QS_WHITE_SPACE_CLASS
/* Alphabetic characters, marks, digits, connectors and joiners. */
#define WORD                                                                                       \
  "\\p{L}\\p{Nl}\\x{24b6}-\\x{24e9}\\x{1f130}-\\x{1f149}\\x{1f150}-\\x{1f169}\\x{1f170}-\\x{"      \
  "1f189}"                                                                                         \
  "\\p{M}\\p{Nd}\\p{Pc}\\x{200c}\\x{200d}"
#define PUNCTUATION "[\\p{P}$+<=>^`|~]"
#define GPT2_WORD                                                                                  \
  "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^" SPACE "\\p{L}\\p{N}]+|[" SPACE "]+(?![^" SPACE   \
  "])|[" SPACE "]+"

/* What becomes of a match. */
typedef enum {
  REMOVED,
  ISOLATED,
  MERGED_WITH_PREVIOUS,
  MERGED_WITH_NEXT,
  CONTIGUOUS,
  N_BEHAVIORS,
} Behavior;

static const char *const behavior_names[] = {"Removed", "Isolated", "MergedWithPrevious",
                                             "MergedWithNext", "Contiguous"};

/* Each piece goes through these in their order. */
typedef struct {
  const char *space;  /* (nullable): what replaces each space */
  const char *prefix; /* (nullable): what a piece is made to start with */
  gboolean prefixes_only_first;
  GRegex *pattern; /* (nullable) */
  gboolean is_inverted;
  Behavior behavior;
  gboolean spells_bytes;
} Step;

typedef struct {
  GPtrArray *texts;
  gboolean starts_text; /* whether the first one does */
  gsize n_bytes;
} Pieces;

/* @pattern: (transfer full) (nullable) */
static gboolean
add(GArray *steps, Step step, GRegex *pattern)
{
  step.pattern = pattern;
  g_array_append_val(steps, step);
  return pattern != NULL;
}

static gboolean
add_split(GArray *steps, const char *pattern, Behavior behavior, GError **error)
{
  return add(steps, (Step){.behavior = behavior}, qs_part_compile(pattern, error));
}

static gboolean
read_behavior(const QsJsonValue *part, Behavior *behavior, GError **error)
{
  const char *name = qs_json_get_string(part, "behavior", "Isolated");

  for (*behavior = 0; *behavior < N_BEHAVIORS; ++*behavior)
    if (g_str_equal(name, behavior_names[*behavior]))
      return TRUE;
  return qs_part_fail("behavior", error);
}

static gboolean
add_metaspace(GArray *steps, const QsJsonValue *part, GError **error)
{
  const char *scheme = qs_json_get_string(part, "prepend_scheme", "always");
  Step step = {qs_json_get_string(part, "replacement", "▁"), .behavior = MERGED_WITH_NEXT,
               .prefixes_only_first = g_str_equal(scheme, "first")};

  if (g_utf8_strlen(step.space, -1) != 1)
    return qs_part_fail("replacement", error);
  if (qs_json_get_boolean(part, "add_prefix_space", TRUE) && !g_str_equal(scheme, "never"))
    step.prefix = step.space;

  gboolean splits = qs_json_get_boolean(part, "split", TRUE);
  return add(steps, step, splits ? qs_part_compile_literal(step.space, error) : NULL) || !splits;
}

static gboolean
add_byte_level(GArray *steps, const QsJsonValue *part, GError **error)
{
  gboolean splits = qs_json_get_boolean(part, "use_regex", TRUE);
  Step step = {.prefix = qs_json_get_boolean(part, "add_prefix_space", TRUE) ? " " : NULL,
               .behavior = ISOLATED,
               .spells_bytes = TRUE};

  return add(steps, step, splits ? qs_part_compile(GPT2_WORD, error) : NULL) || !splits;
}

static gboolean
add_part(GArray *steps, const QsJsonValue *part, GError **error)
{
  Step step = {NULL};

  if (qs_part_is(part, "WhitespaceSplit"))
    return add_split(steps, "[" SPACE "]+", REMOVED, error);
  if (qs_part_is(part, "BertPreTokenizer"))
    return add_split(steps, "[" SPACE "]+", REMOVED, error) &&
           add_split(steps, PUNCTUATION, ISOLATED, error);
  if (qs_part_is(part, "Whitespace"))
    return add(steps, (Step){.is_inverted = TRUE},
               qs_part_compile("[" WORD "]+|[^" WORD SPACE "]+", error));
  if (qs_part_is(part, "Digits"))
    return add_split(steps,
                     qs_json_get_boolean(part, "individual_digits", FALSE) ? "\\p{N}" : "\\p{N}+",
                     ISOLATED, error);
  if (qs_part_is(part, "Punctuation"))
    return read_behavior(part, &step.behavior, error) &&
           add_split(steps, PUNCTUATION, step.behavior, error);
  if (qs_part_is(part, "CharDelimiterSplit"))
    return add(steps, step,
               qs_part_compile_literal(qs_json_get_string(part, "delimiter", " "), error));
  if (qs_part_is(part, "Split")) {
    step.is_inverted = qs_json_get_boolean(part, "invert", FALSE);
    return read_behavior(part, &step.behavior, error) &&
           add(steps, step, qs_part_read_pattern(part, error));
  }
  if (qs_part_is(part, "Metaspace"))
    return add_metaspace(steps, part, error);
  if (qs_part_is(part, "ByteLevel"))
    return add_byte_level(steps, part, error);
  return qs_part_refuse(part, "pre_tokenizer", error);
}

static void
clear_step(gpointer step)
{
  g_clear_pointer(&((Step *)step)->pattern, g_regex_unref);
}

GArray *
qs_pre_tokenizer_new(const QsJsonValue *part, GError **error)
{
  g_autoptr(GPtrArray) parts = qs_part_list_steps(part, "pretokenizers", error);
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));

  g_array_set_clear_func(steps, clear_step);
  for (guint i = 0; parts && i < parts->len; i++)
    if (!add_part(steps, parts->pdata[i], error))
      return NULL;
  return parts ? g_steal_pointer(&steps) : NULL;
}

static void
add_piece(const Step *step, const char *text, QsSpan span, gboolean is_first, Pieces *pieces)
{
  if (span.start == span.end)
    return;

  GString *piece = g_string_sized_new(span.end - span.start);
  if (!step->spells_bytes)
    g_string_append_len(piece, text + span.start, (gssize)(span.end - span.start));
  for (gsize i = span.start; step->spells_bytes && i < span.end; i++)
    g_string_append_unichar(piece, qs_byte_to_symbol((guchar)text[i]));
  pieces->starts_text |= is_first && span.start == 0;
  pieces->n_bytes += piece->len;
  g_ptr_array_add(pieces->texts, g_string_free(piece, FALSE));
}

static gboolean
joins(Behavior behavior, gboolean left_matches, gboolean right_matches)
{
  return behavior == CONTIGUOUS ? left_matches == right_matches
         : behavior == MERGED_WITH_PREVIOUS
             ? !left_matches && right_matches
             : behavior == MERGED_WITH_NEXT && left_matches && !right_matches;
}

static gboolean
split_piece(const Step *step, const char *piece, gboolean is_first, Pieces *pieces, GError **error)
{
  g_autoptr(GString) text = g_string_new(NULL);

  for (; *piece; piece++)
    if (*piece == ' ' && step->space)
      g_string_append(text, step->space);
    else
      g_string_append_c(text, *piece);
  if (step->prefix && (is_first || !step->prefixes_only_first) &&
      !g_str_has_prefix(text->str, step->prefix))
    g_string_prepend(text, step->prefix);
  if (!step->pattern) {
    add_piece(step, text->str, (QsSpan){0, text->len}, is_first, pieces);
    return TRUE;
  }

  g_autoptr(GArray) found = qs_text_find_spans(step->pattern, text->str, error);
  for (guint i = 0; found && i < found->len; i++) {
    const QsSpan *spans = (const QsSpan *)found->data;
    QsSpan span = spans[i];
    while (i + 1 < found->len && joins(step->behavior, spans[i].is_match != step->is_inverted,
                                       spans[i + 1].is_match != step->is_inverted))
      span.end = spans[++i].end;
    if (step->behavior != REMOVED || span.is_match == step->is_inverted)
      add_piece(step, text->str, span, is_first, pieces);
  }
  return found != NULL;
}

GPtrArray *
qs_pre_tokenize(const GArray *pre_tokenizer, const char *text, gboolean is_first, GError **error)
{
  g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

  if (*text)
    g_ptr_array_add(words, g_strdup(text));
  for (guint i = 0; i < pre_tokenizer->len; i++) {
    g_autoptr(GPtrArray) before = words;
    Pieces pieces = {words = g_ptr_array_new_with_free_func(g_free)};

    for (guint j = 0; j < before->len; j++)
      if (!split_piece(&g_array_index(pre_tokenizer, Step, i), before->pdata[j], is_first && j == 0,
                       &pieces, error))
        return NULL;
    /* A space may take three bytes by now. */
    if (pieces.n_bytes / 4 > QS_MAX_TOKENIZED_BYTES) {
      qs_fail_as_too_long(error);
      return NULL;
    }
    is_first = pieces.starts_text;
  }
  return g_steal_pointer(&words);
}
