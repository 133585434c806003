#include "core/formats/yaml/yaml-reader.h"

#include "core/formats/source-file.h"
#include "core/graph/bounds.h"

#include <glib/gi18n-lib.h>

/* What visiting a node counts as, besides its text. */
#define NODE_BYTES 8

struct QsYaml {
  char *path;
  yaml_document_t document;
  GPtrArray *decoded; /* of strings */
  gsize visited_bytes;
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)

gboolean
qs_yaml_fail(const QsYaml *yaml, guint line, GError **error, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);

  return QS_FAIL(error, QS_ERROR_CONFIG, _("“%s”, line %u: %s"), yaml->path, line, cause);
}

static guint
find_line(const GString *text, gsize offset)
{
  guint line = 1;
  for (gsize i = 0; i < MIN(offset, text->len); i++)
    line += text->str[i] == '\n';
  return line;
}

static gboolean
fail_to_parse(const QsYaml *yaml, const yaml_parser_t *parser, const GString *text, GError **error)
{
  guint line = parser->problem_mark.line + 1;
  const char *problem = parser->problem ? parser->problem : _("out of memory");

  if (parser->error == YAML_READER_ERROR) {
    line = find_line(text, parser->problem_offset);
    return qs_yaml_fail(yaml, line, error, _("This is not UTF-8 text: %s."), problem);
  }
  if (strstr(problem, "tab character") || strstr(problem, "cannot start any token"))
    return qs_yaml_fail(yaml, line, error,
                        _("This is not valid YAML: %s. Lines are indented with spaces, not tabs."),
                        problem);
  if (strstr(problem, "alias") || (parser->context && strstr(parser->context, "alias")))
    return qs_yaml_fail(yaml, line, error,
                        _("This is not valid YAML: %s. Text that starts with * needs quotes."),
                        problem);
  return qs_yaml_fail(yaml, line, error, _("This is not valid YAML: %s."), problem);
}

void
qs_yaml_start_parser(yaml_parser_t *parser, const char *text, gsize length)
{
  if (!yaml_parser_initialize(parser))
    g_error("Cannot allocate a YAML parser");
  yaml_parser_set_input_string(parser, (const guchar *)text, length);
}

char *
qs_yaml_dup_utf8(const GString *text)
{
  static const char *const names[] = {
      [YAML_UTF16LE_ENCODING] = "UTF-16LE", [YAML_UTF16BE_ENCODING] = "UTF-16BE"};
  g_auto(yaml_parser_t) parser = {0};
  g_auto(yaml_event_t) event = {0};

  qs_yaml_start_parser(&parser, text->str, text->len);
  yaml_parser_parse(&parser, &event);
  if (names[parser.encoding])
    return g_convert(text->str, (gssize)text->len, "UTF-8", names[parser.encoding], NULL, NULL,
                     NULL);
  return strlen(text->str) == text->len ? g_strdup(text->str) : NULL;
}

const char *
qs_yaml_event_anchor(const yaml_event_t *event)
{
  if (event->type == YAML_SCALAR_EVENT)
    return (const char *)event->data.scalar.anchor;
  if (event->type == YAML_SEQUENCE_START_EVENT)
    return (const char *)event->data.sequence_start.anchor;
  return event->type == YAML_MAPPING_START_EVENT ? (const char *)event->data.mapping_start.anchor
                                                 : NULL;
}

char *
qs_yaml_decode_binary(const char *text, gsize *length)
{
  g_autofree guchar *bytes = g_base64_decode(text, length);
  return g_strndup((const char *)bytes, *length);
}

static gboolean
check_structure(const QsYaml *yaml, const GString *text, GError **error)
{
  g_auto(yaml_parser_t) parser = {0};
  guint depth = 0, n_anchors = 0, n_values = 0, n_documents = 0;
  qs_yaml_start_parser(&parser, text->str, text->len);

  for (;;) {
    g_auto(yaml_event_t) event = {0};
    if (!yaml_parser_parse(&parser, &event))
      return fail_to_parse(yaml, &parser, text, error);
    if (event.type == YAML_STREAM_END_EVENT)
      return TRUE;

    guint line = event.start_mark.line + 1;
    depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
    depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
    n_anchors += qs_yaml_event_anchor(&event) != NULL;
    n_documents += event.type == YAML_DOCUMENT_START_EVENT;
    n_values += event.type != YAML_SEQUENCE_END_EVENT && event.type != YAML_MAPPING_END_EVENT;
    if (depth > QS_MAX_YAML_DEPTH)
      return qs_yaml_fail(yaml, line, error, _("There are more than %d levels."),
                          QS_MAX_YAML_DEPTH);
    if (n_anchors > QS_MAX_YAML_ANCHORS)
      return qs_yaml_fail(yaml, line, error, _("There are more than %d anchors."),
                          QS_MAX_YAML_ANCHORS);
    if (n_values > QS_MAX_YAML_VALUES)
      return qs_yaml_fail(yaml, line, error, _("There are more than %d keys and values."),
                          QS_MAX_YAML_VALUES);
    if (n_documents > 1 && depth > 0)
      return qs_yaml_fail(yaml, line, error, _("A second document starts here, after “---”."));
  }
}

QsYaml *
qs_yaml_parse(const GString *text, const char *path, GError **error)
{
  g_autoptr(QsYaml) yaml = g_new0(QsYaml, 1);
  yaml->path = g_strdup(path);
  yaml->decoded = g_ptr_array_new_with_free_func(g_free);

  if (!check_structure(yaml, text, error))
    return NULL;

  g_auto(yaml_parser_t) parser = {0};
  qs_yaml_start_parser(&parser, text->str, text->len);
  if (yaml_parser_load(&parser, &yaml->document))
    return g_steal_pointer(&yaml);
  fail_to_parse(yaml, &parser, text, error);
  return NULL;
}

void
qs_yaml_free(QsYaml *yaml)
{
  yaml_document_delete(&yaml->document);
  g_ptr_array_unref(yaml->decoded);
  g_free(yaml->path);
  g_free(yaml);
}

const yaml_node_t *
qs_yaml_root(QsYaml *yaml)
{
  return yaml_document_get_root_node(&yaml->document);
}

guint
qs_yaml_line(const yaml_node_t *node)
{
  return node->start_mark.line + 1;
}

static gboolean
is_plain(const yaml_node_t *node, const char *const *spellings)
{
  return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         g_strv_contains(spellings, (const char *)node->data.scalar.value);
}

gboolean
qs_yaml_is_null(const yaml_node_t *node)
{
  return !node || is_plain(node, (const char *const[]){"", "~", "null", "Null", "NULL", NULL});
}

/* An alias is visited each time that it is used, so a small file can stand for a huge one. */
static gboolean
visit(QsYaml *yaml, const yaml_node_t *node, gsize bytes, GError **error)
{
  yaml->visited_bytes += NODE_BYTES + bytes;
  if (yaml->visited_bytes <= QS_MAX_TEXT_BYTES)
    return TRUE;

  g_autofree char *too_large = qs_describe_excess(QS_MAX_TEXT_BYTES);
  return qs_yaml_fail(yaml, qs_yaml_line(node), error,
                      _("Once its aliases are expanded, the config is %s."), too_large);
}

const char *
qs_yaml_text(QsYaml *yaml, const yaml_node_t *node, const char *key, GError **error)
{
  if (node->type != YAML_SCALAR_NODE) {
    qs_yaml_fail(yaml, qs_yaml_line(node), error, _("“%s” takes a single value."), key);
    return NULL;
  }

  const char *text = (const char *)node->data.scalar.value;
  gsize length = node->data.scalar.length;
  if (!visit(yaml, node, length, error))
    return NULL;
  if (g_strcmp0((const char *)node->tag, QS_YAML_BINARY_TAG) == 0) {
    g_ptr_array_add(yaml->decoded, qs_yaml_decode_binary(text, &length));
    text = g_ptr_array_index(yaml->decoded, yaml->decoded->len - 1);
  }
  if (strlen(text) == length)
    return text;
  qs_yaml_fail(yaml, qs_yaml_line(node), error, _("Text cannot hold a zero byte."));
  return NULL;
}

GPtrArray *
qs_yaml_items(QsYaml *yaml, const yaml_node_t *node, const char *key, GError **error)
{
  g_autoptr(GPtrArray) items = g_ptr_array_new();
  if (qs_yaml_is_null(node))
    return g_steal_pointer(&items);
  if (node->type != YAML_SEQUENCE_NODE) {
    qs_yaml_fail(yaml, qs_yaml_line(node), error,
                 _("“%s” takes a list, with “- ” before each item."), key);
    return NULL;
  }

  for (const yaml_node_item_t *item = node->data.sequence.items.start;
       item < node->data.sequence.items.top; item++)
    g_ptr_array_add(items, yaml_document_get_node(&yaml->document, *item));
  return visit(yaml, node, items->len, error) ? g_steal_pointer(&items) : NULL;
}

typedef struct {
  QsYaml *yaml;
  const char *key;
  GArray *entries;
  GHashTable *lines; /* key → the line that has it */
} Mapping;

static gboolean add_mapping(Mapping *mapping, const yaml_node_t *node, guint depth, GError **error);

static gboolean
add_merged(Mapping *mapping, const yaml_node_t *node, guint depth, GError **error)
{
  if (depth > QS_MAX_YAML_DEPTH)
    return qs_yaml_fail(mapping->yaml, qs_yaml_line(node), error,
                        _("“<<” merges too deeply; the limit is %d levels."), QS_MAX_YAML_DEPTH);
  if (node->type != YAML_SEQUENCE_NODE)
    return add_mapping(mapping, node, depth, error);

  g_autoptr(GPtrArray) items = qs_yaml_items(mapping->yaml, node, "<<", error);
  for (guint i = 0; items && i < items->len; i++)
    if (!add_mapping(mapping, g_ptr_array_index(items, i), depth, error))
      return FALSE;
  return items != NULL;
}

static gboolean
add_entry(Mapping *mapping, const yaml_node_t *key, const yaml_node_t *value, gboolean is_merged,
          GError **error)
{
  guint line = qs_yaml_line(key);
  if (key->type != YAML_SCALAR_NODE)
    return qs_yaml_fail(mapping->yaml, line, error, _("A key with brackets needs quotes."));
  QsYamlEntry entry = {qs_yaml_text(mapping->yaml, key, mapping->key, error), line, value};
  if (!entry.key)
    return FALSE;

  guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(mapping->lines, entry.key));
  if (earlier != 0)
    return is_merged || qs_yaml_fail(mapping->yaml, line, error,
                                     _("“%s” is already set on line %u."), entry.key, earlier);
  g_hash_table_insert(mapping->lines, (char *)entry.key, GUINT_TO_POINTER(line));
  g_array_append_val(mapping->entries, entry);
  return TRUE;
}

/* A mapping's own keys win over merged ones, so they come first. */
static gboolean
add_mapping(Mapping *mapping, const yaml_node_t *node, guint depth, GError **error)
{
  yaml_document_t *document = &mapping->yaml->document;
  if (node->type != YAML_MAPPING_NODE)
    return qs_yaml_fail(mapping->yaml, qs_yaml_line(node), error,
                        _("“%s” takes entries of the form “key: value”."), mapping->key);

  g_autoptr(GPtrArray) merged = g_ptr_array_new();
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       pair < node->data.mapping.pairs.top; pair++) {
    const yaml_node_t *key = yaml_document_get_node(document, pair->key);
    yaml_node_t *value = yaml_document_get_node(document, pair->value);
    if (is_plain(key, (const char *const[]){"<<", NULL}))
      g_ptr_array_add(merged, value);
    else if (!add_entry(mapping, key, value, depth > 0, error))
      return FALSE;
  }
  for (guint i = 0; i < merged->len; i++)
    if (!add_merged(mapping, g_ptr_array_index(merged, i), depth + 1, error))
      return FALSE;
  return visit(mapping->yaml, node, 8 * NODE_BYTES, error);
}

GArray *
qs_yaml_entries(QsYaml *yaml, const yaml_node_t *node, const char *key, GError **error)
{
  g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(QsYamlEntry));
  g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
  Mapping mapping = {yaml, key, entries, lines};
  return qs_yaml_is_null(node) || add_mapping(&mapping, node, 0, error) ? g_steal_pointer(&entries)
                                                                        : NULL;
}

const QsYamlEntry *
qs_yaml_find_entry(const GArray *entries, const char *key)
{
  for (guint i = 0; i < entries->len; i++)
    if (g_str_equal(g_array_index(entries, QsYamlEntry, i).key, key))
      return &g_array_index(entries, QsYamlEntry, i);
  return NULL;
}

const yaml_node_t *
qs_yaml_find_value(const GArray *entries, const char *key)
{
  const QsYamlEntry *entry = qs_yaml_find_entry(entries, key);
  return entry && !qs_yaml_is_null(entry->value) ? entry->value : NULL;
}

gboolean
qs_yaml_find_text(QsYaml *yaml, const GArray *entries, const char *key, const char **text,
                  GError **error)
{
  const yaml_node_t *value = qs_yaml_find_value(entries, key);
  *text = value ? qs_yaml_text(yaml, value, key, error) : NULL;
  return !value || *text;
}
