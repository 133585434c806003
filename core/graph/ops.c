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

static double
count_elements(const QsValue *value, int first_axis)
{
  double count = value && value->type.shape.rank >= 0;

  for (int i = first_axis; value && i < value->type.shape.rank; i++)
    count *= value->type.shape.dims[i] < 0 ? 1 : (double)value->type.shape.dims[i];
  return count;
}

static double
product_depth(const QsNode *node)
{
  const QsShape *a = &qs_node_input(node, 0)->type.shape;
  int axis = a->rank - (qs_node_get_int(node, "transA", 0) ? 2 : 1);

  return axis < 0 ? 0 : (double)MAX(a->dims[axis], 1);
}

guint64
qs_node_count_macs(const QsNode *node)
{
  const QsValue *output = qs_node_output(node, 0);
  double macs = 0;

  if (!node->info || !qs_node_input(node, 0))
    return 0;
  if (qs_node_is(node, "ConvTranspose"))
    macs = count_elements(qs_node_input(node, 0), 0) * count_elements(qs_node_input(node, 1), 1);
  else if (qs_node_has_flag(node, QS_OP_CONVOLVES))
    macs = count_elements(output, 0) *
           count_elements(qs_node_input(node, qs_node_is(node, "QLinearConv") ? 3 : 1), 1);
  else if (qs_node_has_flag(node, QS_OP_MULTIPLIES_MATRICES))
    macs = count_elements(output, 0) * product_depth(node);
  return (guint64)MIN(macs, 0x1p50);
}
