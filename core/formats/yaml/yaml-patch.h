/* Changes to a YAML text, gathered by their places in it and then made at once. */
#pragma once

#include "core/formats/yaml/yaml-tree.h"

typedef struct QsYamlPatch QsYamlPatch;

/* @root is parsed from @text, which ends in a line break; both must outlive the result.
 * Returns: (transfer full) */
QsYamlPatch *qs_yaml_patch_new(const char *text, const QsYamlTree *root);
void qs_yaml_patch_free(QsYamlPatch *patch);

/* Puts @value in the place of @node, a child of @parent. */
void qs_yaml_patch_replace(QsYamlPatch *patch, const QsYamlTree *parent, const QsYamlTree *node,
                           const QsYamlTree *value);

typedef struct {
  guint place; /* how many of the old children come before it */
  const QsYamlTree *child;
} QsYamlInsertion;

/* Takes out of @parent, which has children, those that @removed marks, and adds @insertions (of
 * QsYamlInsertion). A removed line that has a comment stays, as a comment. */
void qs_yaml_patch_splice(QsYamlPatch *patch, const QsYamlTree *parent, const gboolean *removed,
                          const GArray *insertions);

/* Says that @node no longer means what it did, so its anchor moves to the first alias of it. */
void qs_yaml_patch_mark_changed(QsYamlPatch *patch, const QsYamlTree *node);

/* Returns: (transfer full) (nullable): NULL if a comment would be lost */
char *qs_yaml_patch_finish(QsYamlPatch *patch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsYamlPatch, qs_yaml_patch_free)
