#include "core/graph/ops.h"

typedef struct {
  const char *name;
  gsize length;
  gboolean main_type;
  gboolean follows_precision;
  gboolean optional;
} InputInfo;

/* Finds the word of the table's input list that describes @slot. */
static gboolean
describe_input(const QsNode *node, guint slot, InputInfo *input)
{
  const char *word = node->info ? node->info->inputs : "";

  for (guint i = 0; *word; i++) {
    gsize length = strcspn(word, " ");
    char mark = word[length - 1];

    if (i == slot || mark == '*') {
      input->main_type = *word == '=';
      input->follows_precision = *word == '=' || *word == '~';
      input->name = word + input->follows_precision;
      input->length = strcspn(input->name, " ?*");
      input->optional =
          mark == '?' || (i != slot && (!input->main_type || slot >= node->inputs->len));
      return TRUE;
    }
    word += length + (word[length] == ' ');
  }
  return FALSE;
}

gboolean
qs_node_has_flag(const QsNode *node, QsOpFlags flags)
{
  return node && node->info && (node->info->flags & flags) != 0;
}

gboolean
qs_node_is_layer(const QsNode *node)
{
  return qs_node_has_flag(node, QS_OP_CONVOLVES | QS_OP_MULTIPLIES_MATRICES);
}

gboolean
qs_node_is_integer_form(const QsNode *node)
{
  return qs_node_has_flag(node, QS_OP_INTEGER) || qs_node_is(node, "MatMulNBits");
}

gboolean
qs_node_is_clamp(const QsNode *node)
{
  return qs_node_is(node, "Relu") || qs_node_is(node, "Clip");
}

char *
qs_node_dup_input_name(const QsNode *node, guint slot)
{
  InputInfo input;

  if (!describe_input(node, slot, &input))
    return g_strdup_printf("%u", slot);
  if (input.name[input.length] == '*')
    return g_strdup_printf("%.*s %u", (int)input.length, input.name, slot);
  return g_strndup(input.name, input.length);
}

gboolean
qs_node_input_has_main_type(const QsNode *node, guint slot)
{
  InputInfo input;

  return describe_input(node, slot, &input) && input.main_type;
}

gboolean
qs_node_input_follows_precision(const QsNode *node, guint slot)
{
  InputInfo input;

  return describe_input(node, slot, &input) && input.follows_precision;
}

gboolean
qs_node_input_is_required(const QsNode *node, guint slot)
{
  InputInfo input;

  return describe_input(node, slot, &input) && !input.optional;
}
