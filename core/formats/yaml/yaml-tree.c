#include "core/formats/yaml/yaml-tree.h"

#include "core/formats/text-file.h"
#include "core/formats/yaml/yaml-reader.h"

/* YAML looks no further than 1024 characters for the colon of a key. */
#define MAX_SIMPLE_KEY 1000

QsYamlTree *
qs_yaml_tree_add(QsYamlTree *parent, const char *key, QsYamlKind kind)
{
  QsYamlTree *tree = g_new0(QsYamlTree, 1);
  tree->kind = kind;
  tree->children = g_ptr_array_new_with_free_func((GDestroyNotify)qs_yaml_tree_free);
  tree->key = key ? qs_yaml_tree_add_text(NULL, NULL, key) : NULL;
  if (parent)
    g_ptr_array_add(parent->children, tree);
  return tree;
}

QsYamlTree *
qs_yaml_tree_add_text(QsYamlTree *parent, const char *key, const char *text)
{
  QsYamlTree *tree = qs_yaml_tree_add(parent, key, QS_YAML_SCALAR);
  tree->text = g_strdup(text);
  return tree;
}

void
qs_yaml_tree_free(QsYamlTree *tree)
{
  g_clear_pointer(&tree->key, qs_yaml_tree_free);
  g_ptr_array_unref(tree->children);
  g_free(tree->text);
  g_free(tree->anchor);
  g_free(tree);
}

typedef struct {
  yaml_parser_t parser;
  const char *text;
  const char *cursor;
  gsize cursor_index;
  GHashTable *anchors; /* name → QsYamlTree */
  gsize last_end;      /* of the collection that was closed last */
} Parser;

/* libyaml's marks count characters. */
static gsize
to_offset(Parser *parser, yaml_mark_t mark)
{
  for (; parser->cursor_index < mark.index && *parser->cursor; parser->cursor_index++)
    parser->cursor = g_utf8_next_char(parser->cursor);
  for (; parser->cursor_index > mark.index; parser->cursor_index--)
    parser->cursor = g_utf8_prev_char(parser->cursor);
  return parser->cursor - parser->text;
}

static void
take_scalar(const Parser *parser, const yaml_event_t *event, QsYamlTree *tree)
{
  const char *text = (const char *)event->data.scalar.value;
  gboolean is_binary = g_strcmp0((const char *)event->data.scalar.tag, QS_YAML_BINARY_TAG) == 0;
  gsize length = 0;

  tree->text = is_binary ? qs_yaml_decode_binary(text, &length) : g_strdup(text);
  tree->is_literal = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !is_binary &&
                     !strpbrk(text, ",:[]{}\n");
  /* A scalar after “|” or “>” ends on the next line. */
  while (tree->end > tree->start && g_ascii_isspace(parser->text[tree->end - 1]))
    tree->end--;
}

static QsYamlTree *parse_node(Parser *parser);

static void
parse_children(Parser *parser, QsYamlTree *tree)
{
  for (QsYamlTree *child; (child = parse_node(parser));) {
    QsYamlTree *value = tree->kind == QS_YAML_MAP ? parse_node(parser) : NULL;
    if (value) {
      value->key = child;
      child = value;
    }
    g_ptr_array_add(tree->children, child);
    tree->end = child->end;
  }
  if (tree->is_flow)
    tree->end = parser->last_end;
}

/* Returns: (transfer full) (nullable): NULL at the end of a collection */
static QsYamlTree *
parse_node(Parser *parser)
{
  g_auto(yaml_event_t) event = {0};
  if (!yaml_parser_parse(&parser->parser, &event))
    return NULL;
  if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT)
    return parse_node(parser);

  g_autoptr(QsYamlTree) tree = qs_yaml_tree_add(NULL, NULL, QS_YAML_SCALAR);
  tree->start = to_offset(parser, event.start_mark);
  tree->end = parser->last_end = to_offset(parser, event.end_mark);
  tree->anchor = g_strdup(qs_yaml_event_anchor(&event));
  if (tree->anchor)
    g_hash_table_insert(parser->anchors, tree->anchor, tree);

  if (event.type == YAML_SCALAR_EVENT) {
    take_scalar(parser, &event, tree);
  } else if (event.type == YAML_ALIAS_EVENT) {
    tree->kind = QS_YAML_ALIAS;
    tree->target = g_hash_table_lookup(parser->anchors, event.data.alias.anchor);
    tree->text = g_strdup(tree->target->text);
  } else if (event.type == YAML_MAPPING_START_EVENT) {
    tree->kind = QS_YAML_MAP;
    tree->is_flow = event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    parse_children(parser, tree);
  } else if (event.type == YAML_SEQUENCE_START_EVENT) {
    tree->kind = QS_YAML_LIST;
    tree->is_flow = event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    parse_children(parser, tree);
  } else {
    return NULL;
  }
  return g_steal_pointer(&tree);
}

QsYamlTree *
qs_yaml_tree_parse(const char *text)
{
  g_autoptr(GHashTable) anchors = g_hash_table_new(g_str_hash, g_str_equal);
  Parser parser = {.text = text, .cursor = qs_text_skip_mark(text), .anchors = anchors};

  qs_yaml_start_parser(&parser.parser, text, strlen(text));
  QsYamlTree *root = parse_node(&parser);
  yaml_parser_delete(&parser.parser);
  return root;
}

gboolean
qs_yaml_tree_equal(gconstpointer first, gconstpointer second)
{
  const QsYamlTree *a = first;
  const QsYamlTree *b = second;

  if (a->kind != b->kind || g_strcmp0(a->text, b->text) != 0 ||
      a->children->len != b->children->len)
    return FALSE;
  for (guint i = 0; i < a->children->len; i++) {
    const QsYamlTree *of_a = qs_yaml_tree_child(a, i);
    const QsYamlTree *of_b = qs_yaml_tree_child(b, i);
    if (!qs_yaml_tree_equal(of_a, of_b) || (of_a->key && !qs_yaml_tree_equal(of_a->key, of_b->key)))
      return FALSE;
  }
  return TRUE;
}

guint
qs_yaml_tree_hash(gconstpointer tree)
{
  const QsYamlTree *node = tree;
  guint hash = node->text ? g_str_hash(node->text) : 0;
  for (guint i = 0; i < node->children->len; i++)
    hash = hash * 31 + qs_yaml_tree_hash(qs_yaml_tree_child(node, i));
  return hash;
}

/* Whether every YAML reader takes @text for a string when it has no quotes. */
static gboolean
is_plain_word(const char *text)
{
  static const char *const special[] = {"null", "true", "false", "yes", "no",
                                        "on",   "off",  "y",     "n",   NULL};
  g_autofree char *lower = g_ascii_strdown(text, -1);
  return (g_ascii_isalpha(*text) || *text == '/' || *text == '_' ||
          g_str_has_prefix(text, "../")) &&
         lower[strspn(lower, G_CSET_a_2_z G_CSET_DIGITS "/_.@-")] == '\0' &&
         !g_strv_contains(special, lower);
}

static void
write_quoted(const char *value, GString *text)
{
  g_string_append_c(text, '"');
  for (const char *at = value; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (character == '"' || character == '\\')
      g_string_append_printf(text, "\\%c", *at);
    else if (character == ' ' || (g_unichar_isprint(character) && !g_unichar_isspace(character)))
      g_string_append_unichar(text, character);
    else
      g_string_append_printf(text, character > G_MAXUINT16 ? "\\U%08x" : "\\u%04x", character);
  }
  g_string_append_c(text, '"');
}

static void
write_scalar(const QsYamlTree *tree, GString *text)
{
  if (tree->is_literal || is_plain_word(tree->text)) {
    g_string_append(text, *tree->text ? tree->text : "~");
  } else if (g_utf8_validate(tree->text, -1, NULL)) {
    write_quoted(tree->text, text);
  } else {
    g_autofree char *encoded = g_base64_encode((const guchar *)tree->text, strlen(tree->text));
    g_string_append_printf(text, "!!binary \"%s\"", encoded);
  }
}

/* @column: -1 in brackets */
static void
write_key(const QsYamlTree *key, int column, GString *text)
{
  gsize start = text->len;

  qs_yaml_tree_write_inline(key, FALSE, text);
  if (text->len - start > MAX_SIMPLE_KEY) {
    g_string_insert(text, (gssize)start, "? ");
    g_string_append_printf(text, column < 0 ? " %*s" : "\n%*s", MAX(column, 0), "");
  }
  g_string_append_c(text, ':');
}

static gboolean
is_short(const QsYamlTree *tree)
{
  return tree->short_key && tree->children->len == 1 &&
         g_str_equal(qs_yaml_tree_child(tree, 0)->key->text, tree->short_key);
}

gboolean
qs_yaml_tree_is_block(const QsYamlTree *tree)
{
  return tree->children->len > 0 && !tree->is_flow;
}

void
qs_yaml_tree_write_inline(const QsYamlTree *tree, gboolean with_key, GString *text)
{
  if (with_key && tree->key) {
    write_key(tree->key, -1, text);
    g_string_append_c(text, ' ');
  }
  if (tree->kind == QS_YAML_SCALAR) {
    write_scalar(tree, text);
  } else if (tree->target || is_short(tree)) {
    qs_yaml_tree_write_inline(tree->target ? tree->target : qs_yaml_tree_child(tree, 0), FALSE,
                              text);
  } else {
    g_string_append_c(text, tree->kind == QS_YAML_MAP ? '{' : '[');
    for (guint i = 0; i < tree->children->len; i++)
      qs_yaml_tree_write_inline(qs_yaml_tree_child(tree, i), TRUE,
                                g_string_append(text, i > 0 ? ", " : ""));
    g_string_append_c(text, tree->kind == QS_YAML_MAP ? '}' : ']');
  }
}

void
qs_yaml_tree_write_lines(const QsYamlTree *child, guint column, GString *text)
{
  gboolean is_block = qs_yaml_tree_is_block(child);
  gsize start = text->len;

  if (child->key || !is_block) {
    g_string_append_printf(text, "%*s%s", (int)column, "", child->key ? "" : "-");
    if (child->key)
      write_key(child->key, (int)column, text);
    if (!is_block)
      qs_yaml_tree_write_inline(child, FALSE, g_string_append_c(text, ' '));
    g_string_append_c(text, '\n');
  }
  for (guint i = 0; is_block && i < child->children->len; i++)
    qs_yaml_tree_write_lines(qs_yaml_tree_child(child, i), column + QS_YAML_INDENT, text);
  if (is_block && !child->key)
    text->str[start + column] = '-';
}
