#include "core/passes/builtin/builtin.h"

static gboolean
fuse_add(QsPassContext *context, QsNode *conv)
{
  QsValue *output = qs_node_output(conv, 0);
  QsNode *add = qs_only_consumer_if(output, "Add");

  if (!qs_node_is(conv, "Conv") || !add || output->type.dtype != QS_DTYPE_F32)
    return FALSE;

  QsValue *skip = qs_other_input(add, output);
  if (!qs_shape_is_static(&output->type.shape) ||
      !qs_shape_equal(&output->type.shape, &skip->type.shape))
    return FALSE;
  qs_node_set_op(conv, QS_DOMAIN_MICROSOFT, "FusedConv");
  qs_node_set_input(conv, 3, skip);
  qs_absorb(conv, add);
  return TRUE;
}

const QsPass qs_builtin_conv_add = {"conv-add", fuse_add};
