/* What changes a text before it is parted. */
#include "core/samples/text/parts.h"

/* GLib's time grows with the square of what it normalizes at once. */
#define MAX_RUN_BYTES 4096

typedef struct Step Step;
typedef void (*Apply)(const Step *step, const char *text, GString *result);

struct Step {
  Apply apply;                              /* (nullable): NULL to replace @pattern */
  void (*map)(gunichar c, GString *result); /* for map_each() */
  GNormalizeMode mode;
  const QsJsonValue *part;
  GRegex *pattern;
  QsCharsmap *charsmap;
};

static void
map_each(const Step *step, const char *text, GString *result)
{
  for (; *text; text = g_utf8_next_char(text))
    step->map(g_utf8_get_char(text), result);
}

/* GLib lowers letters alone, and each to one character. */
static void
lower(gunichar c, GString *result)
{
  if (c == 0x130)
    g_string_append(result, "i\u0307");
  else
    g_string_append_unichar(result, c >= 0x2160 && c <= 0x216f   ? c + 16
                                    : c >= 0x24b6 && c <= 0x24cf ? c + 26
                                                                 : g_unichar_tolower(c));
}

static void
drop_marks(gunichar c, GString *result)
{
  if (!g_unichar_ismark(c))
    g_string_append_unichar(result, c);
}

static void
drop_accents(gunichar c, GString *result)
{
  if (g_unichar_type(c) != G_UNICODE_NON_SPACING_MARK)
    g_string_append_unichar(result, c);
}

static void
clean_as_bert(gunichar c, GString *result)
{
  GUnicodeType type = g_unichar_type(c);
  gboolean is_invisible =
      type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_PRIVATE_USE;

  if (c == '\t' || c == '\n' || c == '\r' || (!is_invisible && c != 0xfffd))
    g_string_append_unichar(result, qs_is_white_space(c) ? ' ' : c);
}

static gboolean
is_among(gunichar c, const gunichar ranges[][2], gsize count)
{
  for (gsize i = 0; i < count; i++)
    if (c >= ranges[i][0] && c <= ranges[i][1])
      return TRUE;
  return FALSE;
}

static void
set_ideographs_apart(gunichar c, GString *result)
{
  static const gunichar ideographs[][2] = {
      {0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},   {0x20000, 0x2a6df},
      {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f},
  };
  const char *space = is_among(c, ideographs, G_N_ELEMENTS(ideographs)) ? " " : "";

  g_string_append(g_string_append_unichar(g_string_append(result, space), c), space);
}

static void
clean_as_nmt(gunichar c, GString *result)
{
  static const gunichar dropped[][2] = {{1, 8},       {0xb, 0xb},   {0xe, 0x1f},
                                        {0x7f, 0x7f}, {0x8f, 0x8f}, {0x9f, 0x9f}};
  static const gunichar spaces[][2] = {{9, 0xd},         {0x1680, 0x1680}, {0x200b, 0x200f},
                                       {0x2028, 0x2029}, {0x2581, 0x2581}, {0xfeff, 0xfeff},
                                       {0xfffd, 0xfffd}};

  if (!is_among(c, dropped, G_N_ELEMENTS(dropped)))
    g_string_append_unichar(result, is_among(c, spaces, G_N_ELEMENTS(spaces)) ? ' ' : c);
}

/* Nothing joins with an ASCII character that follows it, so a run may end before one. */
static void
normalize_unicode(const Step *step, const char *text, GString *result)
{
  while (*text) {
    const char *end = g_utf8_next_char(text);
    while ((guchar)*end >= 0x80 &&
           end - text < (g_unichar_isalpha(g_utf8_get_char(end)) ? 1 : 2) * MAX_RUN_BYTES)
      end = g_utf8_next_char(end);

    g_autofree char *run = end - text > 1 ? g_utf8_normalize(text, end - text, step->mode) : NULL;
    g_string_append_len(result, run ? run : text, run ? -1 : end - text);
    text = end;
  }
}

static void
strip(const Step *step, const char *text, GString *result)
{
  const char *end = text + strlen(text);

  if (qs_json_get_boolean(step->part, "strip_left", TRUE))
    while (qs_is_white_space(g_utf8_get_char(text)))
      text = g_utf8_next_char(text);
  if (qs_json_get_boolean(step->part, "strip_right", TRUE))
    while (end > text && qs_is_white_space(g_utf8_get_char(g_utf8_prev_char(end))))
      end = g_utf8_prev_char(end);
  g_string_append_len(result, text, end - text);
}

static void
prepend(const Step *step, const char *text, GString *result)
{
  if (*text)
    g_string_append(g_string_append(result, qs_json_get_string(step->part, "prepend", "")), text);
}

static void
spell_bytes(const Step *step, const char *text, GString *result)
{
  for (; *text; text++)
    g_string_append_unichar(result, qs_byte_to_symbol((guchar)*text));
}

static void
apply_charsmap(const Step *step, const char *text, GString *result)
{
  qs_charsmap_apply(step->charsmap, text, result);
}

static const struct {
  const char *type;
  Step step;
} plain_steps[] = {
    {"NFC", {normalize_unicode, .mode = G_NORMALIZE_NFC}},
    {"NFD", {normalize_unicode, .mode = G_NORMALIZE_NFD}},
    {"NFKC", {normalize_unicode, .mode = G_NORMALIZE_NFKC}},
    {"NFKD", {normalize_unicode, .mode = G_NORMALIZE_NFKD}},
    {"Lowercase", {map_each, lower}},
    {"StripAccents", {map_each, drop_marks}},
    {"Nmt", {map_each, clean_as_nmt}},
    {"Strip", {strip}},
    {"Prepend", {prepend}},
    {"ByteLevel", {spell_bytes}},
};

static gboolean
add(GArray *steps, Step step)
{
  g_array_append_val(steps, step);
  return TRUE;
}

static gboolean
add_bert(GArray *steps, const QsJsonValue *part)
{
  gboolean lowers = qs_json_get_boolean(part, "lowercase", TRUE);

  if (qs_json_get_boolean(part, "clean_text", TRUE))
    add(steps, (Step){map_each, clean_as_bert});
  if (qs_json_get_boolean(part, "handle_chinese_chars", TRUE))
    add(steps, (Step){map_each, set_ideographs_apart});
  if (qs_json_get_boolean(part, "strip_accents", lowers)) {
    add(steps, (Step){normalize_unicode, .mode = G_NORMALIZE_NFD});
    add(steps, (Step){map_each, drop_accents});
  }
  return !lowers || add(steps, (Step){map_each, lower});
}

static gboolean
add_part(GArray *steps, const QsJsonValue *part, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS(plain_steps); i++)
    if (qs_part_is(part, plain_steps[i].type)) {
      Step step = plain_steps[i].step;
      step.part = part;
      return add(steps, step);
    }
  if (qs_part_is(part, "BertNormalizer"))
    return add_bert(steps, part);
  if (qs_part_is(part, "Replace")) {
    GRegex *pattern = qs_part_read_pattern(part, error);
    return pattern && add(steps, (Step){.part = part, .pattern = pattern});
  }
  if (qs_part_is(part, "Precompiled")) {
    const char *base64 = qs_json_get_string(part, "precompiled_charsmap", "");
    QsCharsmap *map = qs_charsmap_new(base64);
    return map ? add(steps, (Step){apply_charsmap, .charsmap = map})
               : !*base64 || qs_part_fail("precompiled_charsmap", error);
  }
  return qs_part_refuse(part, "normalizer", error);
}

static void
clear_step(gpointer data)
{
  Step *step = data;

  g_clear_pointer(&step->pattern, g_regex_unref);
  g_clear_pointer(&step->charsmap, qs_charsmap_free);
}

GArray *
qs_normalizer_new(const QsJsonValue *part, GError **error)
{
  g_autoptr(GPtrArray) parts = qs_part_list_steps(part, "normalizers", error);
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));

  g_array_set_clear_func(steps, clear_step);
  for (guint i = 0; parts && i < parts->len; i++)
    if (!add_part(steps, parts->pdata[i], error))
      return NULL;
  return parts ? g_steal_pointer(&steps) : NULL;
}

char *
qs_normalize(const GArray *normalizer, const char *text, GError **error)
{
  char *result = g_strdup(text);

  for (guint i = 0; result && i < normalizer->len; i++) {
    const Step *step = &g_array_index(normalizer, Step, i);
    g_autofree char *before = result;

    if (!step->apply) {
      result = qs_text_replace_all(step->pattern, before,
                                   qs_json_get_string(step->part, "content", ""), error);
      continue;
    }
    GString *after = g_string_new(NULL);
    step->apply(step, before, after);
    result = g_string_free(after, after->len > QS_MAX_TOKENIZED_BYTES);
    if (!result)
      qs_fail_as_too_long(error);
  }
  return result;
}
