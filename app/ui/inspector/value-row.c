#include "app/ui/inspector/value-row.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/inspector/tensor-card.h"
#include "app/ui/widgets/widgets.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"

#define MAX_SHOWN_ELEMENTS 8

/* "0.031", or "0.002 to 0.031". @tensor: (nullable): NULL for 0 */
static char *
describe_range(const QsTensor *tensor, int digits)
{
  double low = tensor ? INFINITY : 0, high = -low;

  for (gsize i = 0; tensor && i < tensor->count; i++) {
    low = fmin(low, qs_tensor_get(tensor, i));
    high = fmax(high, qs_tensor_get(tensor, i));
  }
  if (low > high)
    return g_strdup("?");
  if (low == high)
    return g_strdup_printf("%.*g", digits, low);
  /* Translators: a range of numbers. */
  return g_strdup_printf(_("%.*g to %.*g"), digits, low, digits, high);
}

static void
add_quantization(GtkWidget *row, const QsNode *quantizer, const char *classes)
{
  g_autofree char *scale = NULL;
  g_autofree char *zero_point = NULL;
  QsQuantParams params;

  if (!qs_node_get_quant_params(quantizer, &params)) {
    qs_add_paragraph(GTK_BOX(row), g_strdup(_("its scale is not a constant that fits it")),
                     classes);
    return;
  }
  scale = describe_range(params.scale, 4);
  zero_point = describe_range(params.zero_point, 10);
  if (params.block_size > 0)
    qs_add_paragraph(
        GTK_BOX(row),
        g_strdup_printf(_("in blocks of %ld along axis %d"), (long)params.block_size, params.axis),
        classes);
  else if (params.axis >= 0)
    qs_add_paragraph(GTK_BOX(row), g_strdup_printf(_("per channel along axis %d"), params.axis),
                     classes);
  qs_add_paragraph(GTK_BOX(row),
                   g_strdup_printf(_("scale %s · zero\u00a0point\u00a0%s"), scale, zero_point),
                   classes);
}

/* Whether one of the node's findings has @root at its root. */
static gboolean
is_blamed(const QsState *state, const QsNode *node, const QsValue *root)
{
  const GPtrArray *findings = state->inspection && node->graph == state->model->graph
                                  ? state->inspection->nodes[node->handle].findings
                                  : NULL;

  for (guint i = 0; findings && i < findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(findings, i);
    QsValue *tensor = qs_graph_value(state->model->graph, finding->tensor);

    if (tensor && finding->severity > QS_SEVERITY_NOTE && qs_value_skip_qdq(tensor) == root)
      return TRUE;
  }
  return FALSE;
}

static GtkWidget *
start_row(const char *title, char *type, const char *classes)
{
  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_VERTICAL, 1);
  GtkWidget *name = qs_line_new(title, "strong");

  gtk_widget_set_tooltip_text(name, gtk_label_get_text(GTK_LABEL(name)));
  gtk_widget_set_hexpand(name, TRUE);
  gtk_box_append(GTK_BOX(row), gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4));
  gtk_box_append(GTK_BOX(gtk_widget_get_first_child(row)), name);
  qs_add_paragraph(GTK_BOX(row), type, classes);
  return row;
}

/* @role: (nullable): the operator's name for it. @quantizer: (nullable): its Q or DQ */
static GtkWidget *
create_row(const QsState *state, const QsNode *node, const char *role, QsValue *value,
           const QsNode *quantizer)
{
  const QsValue *root = qs_value_skip_qdq(value);
  const char *classes = is_blamed(state, node, root) ? "warning numeric" : "dim numeric";
  const QsTensor *data = qs_value_data(root);
  const QsCalibration *calibration =
      node->graph == state->model->graph ? state->config->calibration : NULL;
  const QsRange *range = calibration ? qs_calibration_find(calibration, root->name) : NULL;
  g_autofree char *title =
      g_strjoin("  ", role ? role : root->name, role ? root->name : NULL, NULL);
  QsType type = {quantizer ? qs_node_quantized_dtype(quantizer) : value->type.dtype,
                 value->type.shape};
  g_autofree char *type_text = qs_type_to_string(&type);
  GtkWidget *row = start_row(
      title, data ? g_strdup_printf(_("%s · constant"), type_text) : g_strdup(type_text), classes);

  if (data && data->count <= MAX_SHOWN_ELEMENTS)
    qs_add_paragraph(GTK_BOX(row), qs_tensor_to_string(data, MAX_SHOWN_ELEMENTS), classes);
  if (quantizer)
    add_quantization(row, quantizer, classes);
  else if (range)
    qs_add_paragraph(GTK_BOX(row),
                     g_strdup_printf(_("calibrated from %.4g to %.4g"), range->min, range->max),
                     classes);
  return row;
}

/* Returns: @row */
static GtkWidget *
offer_numbers(GtkWidget *row, const QsState *state, const QsNode *node, gboolean is_input,
              guint slot)
{
  gboolean is_open = qs_ports_equal(state->port, (QsPort){node->handle, is_input, slot});
  GtkWidget *button;

  if (node->graph != state->model->graph)
    return row;
  button = qs_icon_button_new(is_open ? "pan-up-symbolic" : "pan-down-symbolic",
                              is_open ? _("Hide Its Numbers") : _("Show Its Numbers"),
                              "win.toggle-tensor", g_variant_new("(bu)", is_input, slot));
  gtk_widget_add_css_class(button, "disclosure");
  gtk_box_append(GTK_BOX(gtk_widget_get_first_child(row)), button);
  if (is_open)
    gtk_box_append(GTK_BOX(row), qs_tensor_card_new(state));
  return row;
}

GtkWidget *
qs_input_row_new(const QsState *state, const QsNode *node, guint slot)
{
  QsValue *value = qs_node_input(node, slot);
  g_autofree char *role = qs_node_dup_input_name(node, slot);
  const QsNode *quantizer = qs_node_is_q(node) ? NULL : qs_value_dq(value);

  return offer_numbers(
      create_row(state, node, role, value, slot == 0 && qs_node_is_dq(node) ? node : quantizer),
      state, node, TRUE, slot);
}

GtkWidget *
qs_output_row_new(const QsState *state, const QsNode *node, guint slot)
{
  QsValue *value = qs_node_output(node, slot);
  const QsNode *quantizer = qs_node_is_q(node) ? node : NULL;

  for (guint i = 0; !quantizer && !qs_node_is_dq(node) && i < value->uses->len; i++)
    if (qs_value_use(value, i).slot == 0 && qs_node_is_q(qs_value_use(value, i).node))
      quantizer = qs_value_use(value, i).node;
  return offer_numbers(create_row(state, node, NULL, value, quantizer), state, node, FALSE, slot);
}

GtkWidget *
qs_value_row_new(const QsValue *value)
{
  return start_row(value->name, qs_type_to_string(&value->type), "dim numeric");
}
