#include "core/metrics/output-roles.h"

#include "core/graph/ops.h"
#include "core/graph/text.h"
#include "core/samples/boxes/box-layout.h"
#include "core/samples/decoder.h"
#include "core/samples/token-inputs.h"

#include <glib/gi18n-lib.h>

#define MOST_DESCRIBED 3

gboolean
qs_output_is_embedding(const QsValue *output)
{
  g_autofree char *name = g_ascii_strdown(output->name, -1);

  /* A name with slashes is a node's path, which says nothing of its result. */
  return !strchr(name, '/') &&
         (strstr(name, "embed") || strstr(name, "hidden_state") || strstr(name, "pooler"));
}

const QsNode *
qs_output_find_maker(const QsValue *output, const char *op)
{
  const QsNode *node = output->producer;

  while (
      (qs_node_has_flag(node, QS_OP_MOVES_DATA | QS_OP_CONVERTS) || qs_node_is(node, "Resize")) &&
      qs_node_input(node, 0))
    node = qs_node_input(node, 0)->producer;
  if (!node)
    return NULL;

  const char *name = node->op + (g_str_has_prefix(node->op, "QLinear") ? strlen("QLinear") : 0);
  return g_str_equal(name, op) ? node : NULL;
}

int
qs_case_find_logits(const QsCase *judged)
{
  g_autoptr(QsDecoder) decoder = qs_decoder_new(judged->model->graph);

  for (guint i = 0; decoder && i < judged->n_outputs; i++)
    if (judged->outputs[i] == qs_decoder_logits(decoder))
      return (int)judged->outputs[i];
  return -1;
}

gboolean
qs_case_has_boxes(const QsCase *judged)
{
  g_autoptr(QsModelNotes) notes = qs_model_notes_new(judged->model);

  return judged->boxes || qs_samples_boxes(judged->samples) ||
         qs_detector_list_layouts(&(QsDetector){judged->model->graph, notes}) != 0;
}

gboolean
qs_case_check_no_boxes(const QsCase *judged, GError **error)
{
  return !qs_case_has_boxes(judged) ||
         QS_FAIL(error, QS_ERROR_MODEL, _("The outputs are a detector’s boxes."));
}

char *
qs_case_describe_outputs(const QsCase *judged)
{
  GString *text = g_string_new(NULL);

  for (guint i = 0; i < MIN(judged->n_outputs, MOST_DESCRIBED); i++) {
    g_autofree char *name = qs_text_printable(qs_case_output(judged, i)->name);
    g_autofree char *shape = qs_shape_to_string(&qs_case_output(judged, i)->type.shape);
    g_string_append_printf(text, "%s“%s” (%s)", i > 0 ? ", " : "", name, shape);
  }
  if (judged->n_outputs > MOST_DESCRIBED)
    g_string_append(text, ", …");
  return g_string_free(text, FALSE);
}

int
qs_case_find_mask(const QsCase *judged)
{
  g_autoptr(GArray) inputs = qs_token_inputs_new(judged->model->graph);

  return qs_token_inputs_find(inputs, QS_INPUT_MASK);
}

gboolean
qs_mask_covers(const QsTensor *mask, const QsShape *shape)
{
  return mask->shape.rank == 2 && shape->rank >= 2 && mask->shape.dims[0] == shape->dims[0] &&
         mask->shape.dims[1] >= shape->dims[1];
}

gboolean
qs_mask_keeps(const QsTensor *mask, const QsShape *shape, gsize token)
{
  gsize length = (gsize)shape->dims[1], with_past = (gsize)mask->shape.dims[1];

  return qs_tensor_get(mask, token / length * with_past + with_past - length + token % length) != 0;
}
