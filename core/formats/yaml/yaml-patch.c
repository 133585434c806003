#include "core/formats/yaml/yaml-patch.h"

#include "core/formats/text-file.h"
#include "core/graph/bounds.h"

#define LINE_BREAKS "\r\n"

typedef struct {
  gsize start, end;
  guint column; /* of added lines; at one place, the deeper ones come first */
  char *text;
} Edit;

struct QsYamlPatch {
  const char *text;
  const QsYamlTree *root;
  guint8 *is_comment;  /* by byte */
  GArray *edits;       /* of Edit */
  GHashTable *changed; /* of QsYamlTree, as is @gone */
  GHashTable *gone;
  gboolean has_failed;
};

static gsize
line_start(const QsYamlPatch *patch, gsize at)
{
  gsize first = qs_text_skip_mark(patch->text) - patch->text;
  while (at > first && !strchr(LINE_BREAKS, patch->text[at - 1]))
    at--;
  return at;
}

static gsize
next_line(const QsYamlPatch *patch, gsize at)
{
  at += strcspn(patch->text + at, LINE_BREAKS);
  return at + (strncmp(patch->text + at, LINE_BREAKS, 2) == 0 ? 2 : patch->text[at] != '\0');
}

static void
find_comments_between(QsYamlPatch *patch, gsize start, gsize end)
{
  gboolean is_in_comment = FALSE;
  for (gsize at = start; at < end; at++) {
    is_in_comment =
        (is_in_comment || patch->text[at] == '#') && !strchr(LINE_BREAKS, patch->text[at]);
    patch->is_comment[at] = is_in_comment;
  }
}

/* Outside of scalars, each “#” starts one. @done: (inout): the end of the last scalar */
static void
find_comments(QsYamlPatch *patch, const QsYamlTree *node, gsize *done)
{
  if (node->key)
    find_comments(patch, node->key, done);
  if (node->kind == QS_YAML_SCALAR) {
    find_comments_between(patch, *done, node->start);
    *done = node->end;
  }
  for (guint i = 0; i < node->children->len; i++)
    find_comments(patch, qs_yaml_tree_child(node, i), done);
}

static void
clear_edit(gpointer edit)
{
  g_free(((Edit *)edit)->text);
}

QsYamlPatch *
qs_yaml_patch_new(const char *text, const QsYamlTree *root)
{
  QsYamlPatch *patch = g_new(QsYamlPatch, 1);
  gsize done = 0;

  *patch = (QsYamlPatch){text,
                         root,
                         g_malloc0(strlen(text) + 1),
                         g_array_new(FALSE, FALSE, sizeof(Edit)),
                         g_hash_table_new(NULL, NULL),
                         g_hash_table_new(NULL, NULL)};
  g_array_set_clear_func(patch->edits, clear_edit);
  find_comments(patch, root, &done);
  find_comments_between(patch, done, strlen(text));
  return patch;
}

void
qs_yaml_patch_free(QsYamlPatch *patch)
{
  g_free(patch->is_comment);
  g_array_unref(patch->edits);
  g_hash_table_unref(patch->changed);
  g_hash_table_unref(patch->gone);
  g_free(patch);
}

static gboolean
has_comment(const QsYamlPatch *patch, gsize start, gsize end)
{
  return memchr(patch->is_comment + start, TRUE, end - start) != NULL;
}

static void
change_text(QsYamlPatch *patch, gsize start, gsize end, const char *text)
{
  patch->has_failed |= has_comment(patch, start, end);
  g_array_append_val(patch->edits, ((Edit){start, end, 0, g_strdup(text)}));
}

static void
add_lines(QsYamlPatch *patch, gsize at, const QsYamlTree *child, guint column)
{
  GString *lines = g_string_new(NULL);
  qs_yaml_tree_write_lines(child, column, lines);
  g_array_append_val(patch->edits, ((Edit){at, at, column + 1, g_string_free(lines, FALSE)}));
}

void
qs_yaml_patch_mark_changed(QsYamlPatch *patch, const QsYamlTree *node)
{
  g_hash_table_add(patch->changed, (gpointer)node);
}

static void
mark_gone(QsYamlPatch *patch, const QsYamlTree *node, gboolean with_key)
{
  qs_yaml_patch_mark_changed(patch, node);
  g_hash_table_add(patch->gone, (gpointer)node);
  if (with_key && node->key)
    mark_gone(patch, node->key, FALSE);
  for (guint i = 0; i < node->children->len; i++)
    mark_gone(patch, qs_yaml_tree_child(node, i), TRUE);
}

static gsize
skip_back_spaces(const QsYamlPatch *patch, gsize at)
{
  while (at > 0 && patch->text[at - 1] == ' ')
    at--;
  return at;
}

/* Where a child starts: at its key, or at the “?” or “-” in front. */
static gsize
child_start(const QsYamlPatch *patch, const QsYamlTree *parent, const QsYamlTree *child)
{
  gsize start = child->key ? child->key->start : child->start;
  gsize at = start;

  while (at > 0 && (g_ascii_isspace(patch->text[at - 1]) || patch->is_comment[at - 1]))
    at--;
  gboolean has_dash = parent->kind == QS_YAML_LIST && !parent->is_flow;
  gboolean has_mark = at > 0 && patch->text[at - 1] == '?' && at == skip_back_spaces(patch, start);
  return at > 0 && (has_dash || has_mark) ? at - 1 : start;
}

static guint
find_column(const QsYamlPatch *patch, const QsYamlTree *parent)
{
  gsize start = child_start(patch, parent, qs_yaml_tree_child(parent, 0));
  return start - line_start(patch, start);
}

static void
remove_lines(QsYamlPatch *patch, gsize start, gsize end)
{
  for (gsize at = start, line = line_start(patch, start); at < end;
       at = line = next_line(patch, at)) {
    gsize content = line + strspn(patch->text + line, " ");
    gsize stop = next_line(patch, at);
    if (patch->is_comment[content])
      continue;
    if (has_comment(patch, at, stop))
      change_text(patch, MAX(at, content), MAX(at, content), "# ");
    else if (at > content) /* The line starts with a dash or a key that stays. */
      change_text(patch, at, at + strcspn(patch->text + at, LINE_BREAKS), "");
    else
      change_text(patch, line, stop, "");
  }
}

void
qs_yaml_patch_replace(QsYamlPatch *patch, const QsYamlTree *parent, const QsYamlTree *node,
                      const QsYamlTree *value)
{
  g_autoptr(GString) text = g_string_new(node->start == node->end ? " " : NULL);

  mark_gone(patch, node, FALSE);
  if (!parent->is_flow && qs_yaml_tree_is_block(node)) {
    gsize start = child_start(patch, parent, node);
    remove_lines(patch, start, node->end);
    add_lines(patch, next_line(patch, node->end), value, find_column(patch, parent));
    if (node->key)
      mark_gone(patch, node->key, FALSE);
  } else if (!parent->is_flow && qs_yaml_tree_is_block(value)) {
    change_text(patch, skip_back_spaces(patch, node->start), node->end, "");
    for (guint i = 0; i < value->children->len; i++)
      add_lines(patch, next_line(patch, node->end), qs_yaml_tree_child(value, i),
                find_column(patch, parent) + QS_YAML_INDENT);
  } else {
    qs_yaml_tree_write_inline(value, FALSE, text);
    change_text(patch, node->start, node->end, text->str);
  }
}

static void
splice_lines(QsYamlPatch *patch, const QsYamlTree *parent, const gboolean *removed,
             const GArray *insertions)
{
  guint column = find_column(patch, parent);
  gsize top = line_start(patch, child_start(patch, parent, qs_yaml_tree_child(parent, 0)));

  for (guint i = 0; i < parent->children->len; i++) {
    const QsYamlTree *child = qs_yaml_tree_child(parent, i);
    if (removed[i])
      remove_lines(patch, child_start(patch, parent, child), child->end);
  }
  for (guint i = 0; i < insertions->len; i++) {
    const QsYamlInsertion *insertion = &g_array_index(insertions, QsYamlInsertion, i);
    /* The first line of a map may start with the dash of its list. */
    guint place = MAX(insertion->place, strspn(patch->text + top, " ") < column);
    add_lines(patch, place > 0 ? next_line(patch, qs_yaml_tree_child(parent, place - 1)->end) : top,
              insertion->child, column);
  }
}

static void
remove_comma_after(QsYamlPatch *patch, gsize at)
{
  while (g_ascii_isspace(patch->text[at]) || patch->is_comment[at])
    at++;
  if (patch->text[at] != ',')
    return;

  gsize end = at + 1 + strspn(patch->text + at + 1, " ");
  change_text(patch, at, patch->is_comment[end] ? at + 1 : end, "");
}

static void
remove_around_comments(QsYamlPatch *patch, gsize start, gsize end)
{
  for (const guint8 *comment;
       start < end && (comment = memchr(patch->is_comment + start, TRUE, end - start));) {
    change_text(patch, start, comment - patch->is_comment, " ");
    start = next_line(patch, comment - patch->is_comment);
    start += strspn(patch->text + start, " ");
  }
  change_text(patch, start, end, "");
}

static void
splice_in_brackets(QsYamlPatch *patch, const QsYamlTree *parent, const gboolean *removed,
                   const GArray *insertions)
{
  guint count = parent->children->len;
  g_autofree const QsYamlTree **kept_before = g_new0(const QsYamlTree *, count + 1);
  guint n_leading = 0;

  for (guint i = 0; i < count; i++) {
    const QsYamlTree *child = qs_yaml_tree_child(parent, i);
    kept_before[i + 1] = removed[i] ? kept_before[i] : child;
    if (removed[i]) {
      remove_around_comments(patch, child_start(patch, parent, child), child->end);
      remove_comma_after(patch, child->end);
    }
  }
  if (removed[count - 1] && kept_before[count])
    remove_comma_after(patch, kept_before[count]->end);

  for (guint i = 0; i < insertions->len; i++) {
    const QsYamlInsertion *insertion = &g_array_index(insertions, QsYamlInsertion, i);
    const QsYamlTree *before = kept_before[insertion->place];
    gsize at = before ? before->end : child_start(patch, parent, qs_yaml_tree_child(parent, 0));
    gboolean precedes_kept = !before && kept_before[count];
    g_autoptr(GString) text =
        g_string_new(before || (!precedes_kept && n_leading++ > 0) ? ", " : NULL);
    qs_yaml_tree_write_inline(insertion->child, TRUE, text);
    change_text(patch, at, at, g_string_append(text, precedes_kept ? ", " : "")->str);
  }
}

void
qs_yaml_patch_splice(QsYamlPatch *patch, const QsYamlTree *parent, const gboolean *removed,
                     const GArray *insertions)
{
  for (guint i = 0; i < parent->children->len; i++)
    if (removed[i])
      mark_gone(patch, qs_yaml_tree_child(parent, i), TRUE);
  (parent->is_flow ? splice_in_brackets : splice_lines)(patch, parent, removed, insertions);
}

/* Aliases can stand for a huge or endless tree. @bytes_left: (inout) */
static gboolean
can_expand(const QsYamlTree *node, guint depth, gssize *bytes_left)
{
  *bytes_left -= (gssize)(sizeof *node + (node->text ? strlen(node->text) : 0));
  if (*bytes_left < 0 || depth > QS_MAX_YAML_DEPTH)
    return FALSE;
  for (guint i = 0; i < node->children->len; i++) {
    const QsYamlTree *child = qs_yaml_tree_child(node, i);
    if (!can_expand(child, depth + 1, bytes_left) ||
        (child->key && !can_expand(child->key, depth + 1, bytes_left)))
      return FALSE;
  }
  return !node->target || can_expand(node->target, depth + 1, bytes_left);
}

static void
move_anchors(QsYamlPatch *patch, const QsYamlTree *node, gssize *bytes_left)
{
  const QsYamlTree *target = node->target;

  if (node->key)
    move_anchors(patch, node->key, bytes_left);
  for (guint i = 0; i < node->children->len; i++)
    move_anchors(patch, qs_yaml_tree_child(node, i), bytes_left);
  if (!target || g_hash_table_contains(patch->gone, node) ||
      !g_hash_table_remove(patch->changed, target))
    return;
  if (!can_expand(target, 0, bytes_left)) {
    patch->has_failed = TRUE;
    return;
  }

  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, "&%s ", target->anchor);
  qs_yaml_tree_write_inline(target, FALSE, text);
  change_text(patch, node->start, node->end, text->str);
  if (!g_hash_table_contains(patch->gone, target)) {
    gsize at = target->start + strcspn(patch->text + target->start, "&");
    change_text(patch, skip_back_spaces(patch, at), at + 1 + strlen(target->anchor), "");
  }
}

static int
compare_edits(gconstpointer first, gconstpointer second)
{
  const Edit *a = first;
  const Edit *b = second;

  if (a->start != b->start)
    return a->start < b->start ? -1 : 1;
  if (a->end != b->end)
    return a->end < b->end ? -1 : 1;
  return (int)b->column - (int)a->column;
}

char *
qs_yaml_patch_finish(QsYamlPatch *patch)
{
  g_autoptr(GString) result = g_string_new(NULL);
  gsize first_break = strcspn(patch->text, LINE_BREAKS);
  g_autofree char *line_break =
      g_strndup(patch->text + first_break, next_line(patch, 0) - first_break);
  gssize bytes_left = QS_MAX_TEXT_BYTES;
  gsize done = 0;

  move_anchors(patch, patch->root, &bytes_left);
  g_array_sort(patch->edits, compare_edits);
  for (guint i = 0; i < patch->edits->len; i++) {
    const Edit *edit = &g_array_index(patch->edits, Edit, i);
    g_autoptr(GString) text = g_string_new(edit->text);
    if (edit->start < done)
      return NULL;
    g_string_replace(text, "\n", line_break, 0);
    g_string_append_len(result, patch->text + done, (gssize)(edit->start - done));
    g_string_append(result, text->str);
    done = edit->end;
  }
  return patch->has_failed ? NULL : g_strconcat(result->str, patch->text + done, NULL);
}
