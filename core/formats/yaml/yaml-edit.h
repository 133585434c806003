/* Changes what a YAML text says, and leaves the rest of it as its author wrote it. */
#pragma once

#include "core/formats/yaml/yaml-tree.h"

/* @text, which qs_yaml_parse() accepts, is a map that means @before. Both trees are maps, built in
 * the same way: what is equal in them is not touched, however @text spells it. Unusual YAML can
 * lead this astray, so read the result again.
 * Returns: (transfer full) (nullable): a text that means @after; NULL if a comment would be lost */
char *qs_yaml_edit(const char *text, const QsYamlTree *before, const QsYamlTree *after);
