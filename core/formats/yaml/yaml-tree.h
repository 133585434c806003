/* YAML as a tree that can be written out, or that knows its places in a text. */
#pragma once

#include <glib.h>

#define QS_YAML_INDENT 2

typedef enum {
  QS_YAML_SCALAR,
  QS_YAML_LIST,
  QS_YAML_MAP,
  QS_YAML_ALIAS,
} QsYamlKind;

typedef struct QsYamlTree QsYamlTree;
struct QsYamlTree {
  QsYamlKind kind;
  char *text;            /* of a scalar */
  gboolean is_literal;   /* a scalar that takes no quotes, such as a number */
  gboolean is_flow;      /* in brackets */
  const char *short_key; /* (nullable): a map with only this key is written as its value */
  GPtrArray *children;   /* of QsYamlTree; in a map, each has a key */
  QsYamlTree *key;       /* (nullable), owned */

  /* Only in a parsed tree. */
  gsize start, end;   /* in bytes, with anchor and tag */
  char *anchor;       /* (nullable) */
  QsYamlTree *target; /* of an alias */
};

/* Adds a node to @parent, which owns it. Without a parent, it is a root, and the caller's.
 * @key: (nullable) */
QsYamlTree *qs_yaml_tree_add(QsYamlTree *parent, const char *key, QsYamlKind kind);
QsYamlTree *qs_yaml_tree_add_text(QsYamlTree *parent, const char *key, const char *text);
void qs_yaml_tree_free(QsYamlTree *tree);

/* @text: UTF-8 that qs_yaml_parse() accepts. Returns: (transfer full) (nullable) */
QsYamlTree *qs_yaml_tree_parse(const char *text);

static inline QsYamlTree *
qs_yaml_tree_child(const QsYamlTree *tree, guint index)
{
  return g_ptr_array_index(tree->children, index);
}

/* Both go by content and order, and leave out the tree's own key. */
gboolean qs_yaml_tree_equal(gconstpointer first, gconstpointer second);
guint qs_yaml_tree_hash(gconstpointer tree);

/* Whether it takes lines of its own, in a parent without brackets. */
gboolean qs_yaml_tree_is_block(const QsYamlTree *tree);
/* Appends it on one line, with aliases expanded, and with its key if @with_key. */
void qs_yaml_tree_write_inline(const QsYamlTree *tree, gboolean with_key, GString *text);
/* Appends the lines of @child, an entry or an item, indented by @column. */
void qs_yaml_tree_write_lines(const QsYamlTree *child, guint column, GString *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsYamlTree, qs_yaml_tree_free)
