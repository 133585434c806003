#include "core/formats/yaml/yaml-edit.h"

#include "core/formats/yaml/yaml-patch.h"

#define MERGE_KEY "<<"

static void edit_value(QsYamlPatch *patch, const QsYamlTree *parent, const QsYamlTree *node,
                       const QsYamlTree *before, const QsYamlTree *after);

static gboolean
is_merge(const QsYamlTree *entry)
{
  return entry->key->is_literal && g_str_equal(entry->key->text, MERGE_KEY);
}

/* Returns: (transfer full): each key → 1 + the index of its entry */
static GHashTable *
index_keys(const QsYamlTree *map)
{
  GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < map->children->len; i++)
    if (!is_merge(qs_yaml_tree_child(map, i)))
      g_hash_table_insert(places, qs_yaml_tree_child(map, i)->key->text, GUINT_TO_POINTER(i + 1));
  return places;
}

static guint
find_place(GHashTable *places, const QsYamlTree *entry)
{
  return GPOINTER_TO_UINT(g_hash_table_lookup(places, entry->key->text));
}

/* Whether merging @node brings in a key that was in use and is to go. */
static gboolean
brings_removed_key(const QsYamlTree *node, GHashTable *before, GHashTable *after)
{
  if (node->target)
    return brings_removed_key(node->target, before, after);
  for (guint i = 0; i < node->children->len; i++) {
    const QsYamlTree *child = qs_yaml_tree_child(node, i);
    if (!child->key || is_merge(child) ? brings_removed_key(child, before, after)
                                       : find_place(before, child) && !find_place(after, child))
      return TRUE;
  }
  return FALSE;
}

static void
edit_map(QsYamlPatch *patch, const QsYamlTree *map, const QsYamlTree *before,
         const QsYamlTree *after)
{
  g_autoptr(GHashTable) in_text = index_keys(map);
  g_autoptr(GHashTable) in_before = index_keys(before);
  g_autoptr(GHashTable) in_after = index_keys(after);
  g_autofree gboolean *removed = g_new0(gboolean, map->children->len);
  g_autoptr(GArray) insertions = g_array_new(FALSE, FALSE, sizeof(QsYamlInsertion));
  gboolean loses_merge = FALSE;
  guint place = 0;

  for (guint i = 0; i < map->children->len; i++) {
    const QsYamlTree *entry = qs_yaml_tree_child(map, i);
    removed[i] = is_merge(entry) ? brings_removed_key(entry, in_before, in_after)
                                 : find_place(in_before, entry) && !find_place(in_after, entry);
    loses_merge |= removed[i] && is_merge(entry);
    if (is_merge(entry))
      place = i + 1;
  }
  for (guint i = 0; i < after->children->len; i++) {
    const QsYamlTree *entry = qs_yaml_tree_child(after, i);
    guint earlier = find_place(in_before, entry);
    const QsYamlTree *old = earlier ? qs_yaml_tree_child(before, earlier - 1) : NULL;
    if (find_place(in_text, entry)) {
      place = find_place(in_text, entry);
      edit_value(patch, map, qs_yaml_tree_child(map, place - 1), old, entry);
    } else if (!old || loses_merge || !qs_yaml_tree_equal(old, entry)) {
      g_array_append_val(insertions, ((QsYamlInsertion){place, entry}));
    }
  }
  qs_yaml_patch_splice(patch, map, removed, insertions);
}

/* Returns: (transfer full): each item → 1 + the last index that has it */
static GHashTable *
index_items(const QsYamlTree *list)
{
  GHashTable *places = g_hash_table_new(qs_yaml_tree_hash, qs_yaml_tree_equal);
  for (guint i = 0; i < list->children->len; i++)
    g_hash_table_insert(places, qs_yaml_tree_child(list, i), GUINT_TO_POINTER(i + 1));
  return places;
}

static gboolean
is_still_to_come(GHashTable *places, guint index, const QsYamlTree *item)
{
  return GPOINTER_TO_UINT(g_hash_table_lookup(places, item)) > index;
}

static void
edit_list(QsYamlPatch *patch, const QsYamlTree *list, const QsYamlTree *before,
          const QsYamlTree *after)
{
  g_autoptr(GHashTable) in_before = index_items(before);
  g_autoptr(GHashTable) in_after = index_items(after);
  g_autofree gboolean *removed = g_new0(gboolean, list->children->len);
  g_autoptr(GArray) insertions = g_array_new(FALSE, FALSE, sizeof(QsYamlInsertion));
  guint i = 0;

  for (guint k = 0; k < after->children->len;) {
    const QsYamlTree *old = i < before->children->len ? qs_yaml_tree_child(before, i) : NULL;
    const QsYamlTree *item = qs_yaml_tree_child(after, k);
    if (old && qs_yaml_tree_equal(old, item)) {
      i++, k++;
    } else if (!old || is_still_to_come(in_after, k, old)) {
      g_array_append_val(insertions, ((QsYamlInsertion){i, item}));
      k++;
    } else if (old->kind == QS_YAML_SCALAR || is_still_to_come(in_before, i, item)) {
      removed[i++] = TRUE;
    } else {
      edit_value(patch, list, qs_yaml_tree_child(list, i), old, item);
      i++, k++;
    }
  }
  while (i < list->children->len)
    removed[i++] = TRUE;
  qs_yaml_patch_splice(patch, list, removed, insertions);
}

/* @before: (nullable): NULL if @node is empty */
static void
edit_value(QsYamlPatch *patch, const QsYamlTree *parent, const QsYamlTree *node,
           const QsYamlTree *before, const QsYamlTree *after)
{
  if (before && qs_yaml_tree_equal(before, after))
    return;

  g_autoptr(QsYamlTree) nothing = qs_yaml_tree_add(NULL, NULL, after->kind);
  const QsYamlTree *old = before ? before : nothing;
  gboolean has_parts =
      node->children->len > 0 && node->kind == after->kind && old->kind == after->kind;
  qs_yaml_patch_mark_changed(patch, node);
  if (has_parts && node->kind == QS_YAML_MAP)
    edit_map(patch, node, old, after);
  else if (has_parts && node->children->len == old->children->len)
    edit_list(patch, node, old, after);
  else
    qs_yaml_patch_replace(patch, parent, node, after);
}

char *
qs_yaml_edit(const char *text, const QsYamlTree *before, const QsYamlTree *after)
{
  if (qs_yaml_tree_equal(before, after))
    return g_strdup(text);

  gboolean is_ended = g_str_has_suffix(text, "\n") || g_str_has_suffix(text, "\r");
  g_autofree char *ended = g_strconcat(text,
                                       is_ended               ? ""
                                       : strstr(text, "\r\n") ? "\r\n"
                                                              : "\n",
                                       NULL);
  g_autoptr(QsYamlTree) root = qs_yaml_tree_parse(ended);
  if (!root || root->kind != QS_YAML_MAP || root->children->len == 0)
    return NULL;

  g_autoptr(QsYamlPatch) patch = qs_yaml_patch_new(ended, root);
  edit_map(patch, root, before, after);
  return qs_yaml_patch_finish(patch);
}
