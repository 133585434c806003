#include "core/analysis/node-changes.h"

#include "core/passes/query.h"
#include "core/quantize/apply.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Tensors of up to so many numbers are spelled out. */
#define MAX_SHOWN_NUMBERS 4

typedef struct {
  GArray *changes;
  gboolean is_uncalibrated;
  const char *port; /* the input or output in hand, as in "input W" */
} Listing;

/* A tensor, as one of the nodes sees it. */
typedef struct {
  QsValue *value;          /* (nullable) */
  const QsNode *quantizer; /* (nullable): an input's DQ, or an output's Q */
} Port;

static void
clear_change(gpointer data)
{
  QsNodeChange *change = data;

  g_free(change->subject);
  g_free(change->first);
  g_free(change->second);
}

/* Takes over the texts. */
static void
add(const Listing *listing, char *subject, char *first, char *second)
{
  g_array_append_vals(listing->changes, &(QsNodeChange){subject, first, second}, 1);
}

static void
compare_precisions(const Listing *listing, const QsNode *first, const QsNode *second)
{
  QsPrecision a = qs_node_apparent_precision(first), b = qs_node_apparent_precision(second);

  if (a != b && a != QS_PRECISION_KEEP && b != QS_PRECISION_KEEP)
    add(listing, g_strdup(_("Precision")), g_strdup(qs_precision_name(a)),
        g_strdup(qs_precision_name(b)));
}

static gboolean
bodies_differ(const QsGraph *first, const QsGraph *second)
{
  if (first->order->len != second->order->len)
    return TRUE;
  for (guint i = 0; i < first->order->len; i++) {
    g_autoptr(GArray) changes =
        qs_list_node_changes(first->order->pdata[i], second->order->pdata[i], FALSE);
    if (changes)
      return TRUE;
  }
  return FALSE;
}

static char *
describe_attribute(const QsAttr *attr)
{
  return attr ? qs_attr_to_string(attr) : g_strdup(_("not set"));
}

/* One of the two may be NULL. */
static void
compare_attribute(const Listing *listing, const QsAttr *a, const QsAttr *b)
{
  if (a && b &&
      (qs_attr_equal(a, b) || (a->graph && b->graph && !bodies_differ(a->graph, b->graph))))
    return;

  g_autofree char *first = describe_attribute(a);
  g_autofree char *second = describe_attribute(b);
  char *subject = g_strdup_printf(_("Attribute %s"), (a ? a : b)->name);
  if (g_str_equal(first, second))
    add(listing, subject, g_strdup(_("other content")), NULL);
  else
    add(listing, subject, g_steal_pointer(&first), g_steal_pointer(&second));
}

static void
compare_attributes(const Listing *listing, const QsNode *first, const QsNode *second)
{
  for (guint i = 0; i < first->attrs->len; i++) {
    const QsAttr *attr = g_ptr_array_index(first->attrs, i);
    compare_attribute(listing, attr, qs_node_attr(second, attr->name));
  }
  for (guint i = 0; i < second->attrs->len; i++) {
    const QsAttr *attr = g_ptr_array_index(second->attrs, i);
    if (!qs_node_attr(first, attr->name))
      compare_attribute(listing, NULL, attr);
  }
}

/* @tensor: (nullable) */
static char *
describe_numbers(const QsTensor *tensor)
{
  if (!tensor)
    return g_strdup(_("not constant"));
  return tensor->count <= MAX_SHOWN_NUMBERS ? qs_tensor_to_string(tensor, MAX_SHOWN_NUMBERS)
                                            : qs_shape_to_string(&tensor->shape);
}

/* Returns: infinity where only one has a NaN */
static double
measure_distance(const QsTensor *a, const QsTensor *b)
{
  double largest = 0;

  if (qs_tensor_equal(a, b))
    return 0;
  for (gsize i = 0; i < a->count; i++) {
    double x = qs_tensor_get(a, i), y = qs_tensor_get(b, i);
    largest = isnan(x) != isnan(y) ? INFINITY : fmax(largest, fabs(x - y));
  }
  return largest;
}

static gboolean
have_same_shape(const QsTensor *a, const QsTensor *b)
{
  return a->count == b->count && (a->count == 1 || qs_shape_equal(&a->shape, &b->shape));
}

/* Either tensor may be NULL, and neither stays loaded. @subject: (transfer full) */
static void
compare_numbers(const Listing *listing, char *subject, const QsTensor *a, const QsTensor *b)
{
  g_autofree char *owned = subject;

  if (a == b)
    return;
  if (!a || !b || !have_same_shape(a, b)) {
    add(listing, g_steal_pointer(&owned), describe_numbers(a), describe_numbers(b));
    return;
  }

  g_autoptr(QsTensor) first = qs_tensor_dup_loaded(a, NULL);
  g_autoptr(QsTensor) second = qs_tensor_dup_loaded(b, NULL);
  if (!first || !second) {
    add(listing, g_steal_pointer(&owned), g_strdup(_("cannot be read")), NULL);
    return;
  }

  double distance = measure_distance(first, second);
  if (distance == 0)
    return;

  g_autofree char *first_text = describe_numbers(first);
  g_autofree char *second_text = describe_numbers(second);
  if (g_str_equal(first_text, second_text))
    add(listing, g_steal_pointer(&owned), g_strdup_printf(_("up to %.3g apart"), distance), NULL);
  else
    add(listing, g_steal_pointer(&owned), g_steal_pointer(&first_text),
        g_steal_pointer(&second_text));
}

static char *
describe_type(Port port)
{
  if (!port.value)
    return g_strdup(_("not set"));
  if (!port.quantizer)
    return g_strdup(qs_dtype_short_name(port.value->type.dtype));
  /* Translators: two types, as in “f32 as u8”. */
  return g_strdup_printf(_("%s as %s"), qs_dtype_short_name(port.value->type.dtype),
                         qs_dtype_short_name(qs_node_quantized_dtype(port.quantizer)));
}

/* An omitted one is zeros. Returns: (transfer full) (nullable) */
static QsTensor *
dup_zero_point(const QsNode *quantizer)
{
  const QsValue *given = qs_node_input(quantizer, 2);
  QsTensor *data = qs_value_data(given ? given : qs_node_input(quantizer, 1));

  if (!data)
    return NULL;
  return given ? qs_tensor_ref(data) : qs_tensor_new(QS_DTYPE_U8, &data->shape, NULL);
}

static void
compare_quantizers(const Listing *listing, const QsNode *a, const QsNode *b)
{
  g_autoptr(QsTensor) first_zero = dup_zero_point(a);
  g_autoptr(QsTensor) second_zero = dup_zero_point(b);

  /* Translators: each %s is as in “input W”. */
  compare_numbers(listing, g_strdup_printf(_("Scale of the %s"), listing->port),
                  qs_value_data(qs_node_input(a, 1)), qs_value_data(qs_node_input(b, 1)));
  compare_numbers(listing, g_strdup_printf(_("Zero point of the %s"), listing->port), first_zero,
                  second_zero);
}

/* The real numbers behind Q and DQ. Returns: (transfer full) (nullable) */
static QsTensor *
dup_weights(Port port)
{
  QsTensor *real = port.quantizer ? qs_value_dup_real_weight(port.value) : NULL;
  QsTensor *stored = qs_value_data(qs_value_skip_qdq(port.value));

  return real || !stored ? real : qs_tensor_ref(stored);
}

static gboolean
share_weights(Port a, Port b)
{
  return qs_value_data(qs_value_skip_qdq(a.value)) == qs_value_data(qs_value_skip_qdq(b.value));
}

static void
compare_ports(const Listing *listing, Port a, Port b, gboolean is_input)
{
  g_autofree char *first_type = describe_type(a);
  g_autofree char *second_type = describe_type(b);
  guint n_before = listing->changes->len;

  if (!g_str_equal(first_type, second_type))
    add(listing, g_strdup_printf(_("Type of the %s"), listing->port), g_steal_pointer(&first_type),
        g_steal_pointer(&second_type));
  if (!a.value || !b.value)
    return;
  /* What the config adds has no id. */
  if (a.quantizer && !a.quantizer->id && listing->is_uncalibrated) {
    add(listing, g_strdup_printf(_("Scale of the %s"), listing->port),
        g_strdup(_("not calibrated yet")), NULL);
    return;
  }
  if (a.quantizer && b.quantizer)
    compare_quantizers(listing, a.quantizer, b.quantizer);
  if (!is_input || (listing->changes->len == n_before && share_weights(a, b)))
    return;

  g_autoptr(QsTensor) first = dup_weights(a);
  g_autoptr(QsTensor) second = dup_weights(b);
  compare_numbers(listing, g_strdup_printf(_("Numbers of the %s"), listing->port), first, second);
}

static Port
input_port(const QsNode *node, guint slot)
{
  return (Port){qs_node_input(node, slot), qs_value_dq(qs_node_input(node, slot))};
}

static Port
output_port(const QsNode *node, guint slot)
{
  return (Port){qs_node_output(node, slot), qs_only_q(qs_node_output(node, slot))};
}

static void
compare_tensors(Listing listing, const QsNode *first, const QsNode *second)
{
  guint n_outputs = MAX(first->outputs->len, second->outputs->len);

  for (guint slot = 0; slot < MAX(first->inputs->len, second->inputs->len); slot++) {
    g_autofree char *name = qs_node_dup_input_name(first, slot);
    g_autofree char *port = g_strdup_printf(_("input %s"), name);
    listing.port = port;
    compare_ports(&listing, input_port(first, slot), input_port(second, slot), TRUE);
  }
  for (guint slot = 0; slot < n_outputs; slot++) {
    g_autofree char *numbered = g_strdup_printf(_("output %u"), slot);
    listing.port = n_outputs > 1 ? numbered : _("output");
    compare_ports(&listing, output_port(first, slot), output_port(second, slot), FALSE);
  }
}

GArray *
qs_list_node_changes(const QsNode *first, const QsNode *second, gboolean is_uncalibrated)
{
  g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(QsNodeChange));
  const Listing listing = {changes, is_uncalibrated};

  g_array_set_clear_func(changes, clear_change);
  if (first->op != second->op)
    add(&listing, g_strdup(_("Operator")), g_strdup(first->op), g_strdup(second->op));
  compare_precisions(&listing, first, second);
  /* Those of two operators do not correspond. */
  if (first->op == second->op) {
    compare_attributes(&listing, first, second);
    compare_tensors(listing, first, second);
  }
  return changes->len > 0 ? g_steal_pointer(&changes) : NULL;
}
