#include "core/formats/json-reader.h"

#include "core/formats/text-file.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define REPLACEMENT_CHARACTER 0xfffd

typedef struct {
  char *at;
  GArray *values;
  gboolean is_too_deep;
} Parser;

static void
skip_space(Parser *parser)
{
  while (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\r' || *parser->at == '\t')
    parser->at++;
}

static gboolean
take(Parser *parser, const char *word)
{
  gsize length = strlen(word);

  skip_space(parser);
  if (strncmp(parser->at, word, length) != 0)
    return FALSE;
  parser->at += length;
  return TRUE;
}

/* Returns: -1 unless @at has “\u” and four digits */
static int
read_code_unit(const char *at)
{
  int unit = 0;

  if (at[0] != '\\' || at[1] != 'u')
    return -1;
  for (int i = 2; i < 6; i++) {
    if (!g_ascii_isxdigit(at[i]))
      return -1;
    unit = unit << 4 | g_ascii_xdigit_value(at[i]);
  }
  return unit;
}

/* Returns: 0 if it is none */
static gunichar
read_escape(Parser *parser)
{
  static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  const char *letter = parser->at[1] ? strchr(letters, parser->at[1]) : NULL;
  int unit = read_code_unit(parser->at);

  if (!letter && unit < 0)
    return 0;
  parser->at += letter ? 2 : 6;
  if (letter)
    return (gunichar)meanings[letter - letters];

  int low = unit >> 10 == 0xd800 >> 10 ? read_code_unit(parser->at) : -1;
  if (low >= 0xdc00 && low <= 0xdfff) {
    parser->at += 6;
    return (gunichar)(0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)));
  }
  return unit == 0 || (unit >= 0xd800 && unit <= 0xdfff) ? REPLACEMENT_CHARACTER : (gunichar)unit;
}

/* Unescapes in place, since no escape is shorter than what it stands for. Returns: (nullable) */
static const char *
read_string(Parser *parser)
{
  if (!take(parser, "\""))
    return NULL;

  char *start = parser->at, *end = start;
  while (*parser->at != '"') {
    if ((guchar)*parser->at < ' ')
      return NULL;
    if (*parser->at != '\\') {
      *end++ = *parser->at++;
      continue;
    }
    gunichar character = read_escape(parser);
    if (!character)
      return NULL;
    end += g_unichar_to_utf8(character, end);
  }
  parser->at++;
  *end = '\0';
  return start;
}

/* It also takes NaN and Infinity, which Python writes. */
static gboolean
read_scalar(Parser *parser, QsJsonValue *value)
{
  char *start = parser->at;

  if (*start == '"') {
    value->kind = QS_JSON_STRING;
    return (value->text = read_string(parser)) != NULL;
  }
  if (take(parser, "null"))
    return TRUE;
  if (take(parser, "true") || take(parser, "false")) {
    value->kind = QS_JSON_BOOLEAN;
    value->number = *start == 't';
    return TRUE;
  }
  value->kind = QS_JSON_NUMBER;
  value->number = g_ascii_strtod(start, &parser->at);
  return parser->at > start;
}

static gboolean
read_value(Parser *parser, const char *key, guint depth)
{
  QsJsonValue value = {.span = 1, .key = key};
  guint index = parser->values->len;

  if (take(parser, "{"))
    value.kind = QS_JSON_OBJECT;
  else if (take(parser, "["))
    value.kind = QS_JSON_ARRAY;
  else if (!read_scalar(parser, &value))
    return FALSE;
  g_array_append_val(parser->values, value);

  const char *closer = value.kind == QS_JSON_OBJECT ? "}" : "]";
  if ((value.kind != QS_JSON_OBJECT && value.kind != QS_JSON_ARRAY) || take(parser, closer))
    return TRUE;
  if ((parser->is_too_deep = depth == QS_MAX_JSON_DEPTH))
    return FALSE;
  do {
    const char *name = NULL;
    if (value.kind == QS_JSON_OBJECT && !((name = read_string(parser)) && take(parser, ":")))
      return FALSE;
    if (!read_value(parser, name, depth + 1))
      return FALSE;
  } while (take(parser, ","));
  g_array_index(parser->values, QsJsonValue, index).span = parser->values->len - index;
  return take(parser, closer);
}

QsJsonDocument *
qs_json_parse(char *bytes, gsize length, GError **error)
{
  g_autofree char *owned = bytes;
  g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(QsJsonValue));
  Parser parser = {(char *)qs_text_skip_mark(bytes), values};

  if (!g_utf8_validate_len(bytes, length, NULL))
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("it is not text in UTF-8"));

  gboolean ok = read_value(&parser, NULL, 0);
  skip_space(&parser);
  if (parser.is_too_deep)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("its JSON has more than %d levels"),
                        QS_MAX_JSON_DEPTH);
  if (!ok && !*parser.at)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("its JSON ends too early"));
  if (!ok || *parser.at)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("it is not valid JSON at byte %lld"),
                        (long long)(parser.at - bytes) + 1);

  QsJsonDocument document = {g_steal_pointer(&owned), g_array_steal(values, NULL)};
  return g_memdup2(&document, sizeof document);
}

QsJsonDocument *
qs_json_read(const char *path, const char *what, GError **error)
{
  GString *text = qs_text_file_read_utf8(path, what, error);
  if (!text)
    return NULL;

  g_autoptr(GError) cause = NULL;
  gsize length = text->len;
  g_autoptr(QsJsonDocument) document = qs_json_parse(g_string_free(text, FALSE), length, &cause);
  if (document && document->root->kind == QS_JSON_OBJECT)
    return g_steal_pointer(&document);
  return QS_FAIL_NULL(error, QS_ERROR_FILE, _("“%s” is not %s: %s."), path, what,
                      cause ? cause->message : _("it holds no JSON object"));
}

void
qs_json_document_free(QsJsonDocument *document)
{
  g_free(document->bytes);
  g_free(document->root);
  g_free(document);
}

const QsJsonValue *
qs_json_member(const QsJsonValue *object, const char *key)
{
  QS_FOR_EACH_JSON(member, object)
  if (member->key && g_str_equal(member->key, key))
    return member->kind == QS_JSON_NULL ? NULL : member;
  return NULL;
}

const QsJsonValue *
qs_json_item(const QsJsonValue *array, guint index)
{
  QS_FOR_EACH_JSON(item, array)
  if (index-- == 0)
    return item;
  return NULL;
}

const char *
qs_json_get_string(const QsJsonValue *object, const char *key, const char *fallback)
{
  const QsJsonValue *value = qs_json_member(object, key);
  return qs_json_is(value, QS_JSON_STRING) ? value->text : fallback;
}

double
qs_json_get_number(const QsJsonValue *object, const char *key, double fallback)
{
  const QsJsonValue *value = qs_json_member(object, key);
  return qs_json_is(value, QS_JSON_NUMBER) ? value->number : fallback;
}

gboolean
qs_json_get_boolean(const QsJsonValue *object, const char *key, gboolean fallback)
{
  const QsJsonValue *value = qs_json_member(object, key);
  return qs_json_is(value, QS_JSON_BOOLEAN) ? value->number != 0 : fallback;
}

gint64
qs_json_to_count(const QsJsonValue *value, gint64 max)
{
  double number = qs_json_is(value, QS_JSON_NUMBER) ? value->number : -1;
  return number >= 0 && number <= (double)max && number == floor(number) ? (gint64)number : -1;
}
