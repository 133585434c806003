#include "core/graph/precision.h"

#include "core/graph/ops.h"

#include <glib/gi18n-lib.h>

static const QsPrecisionInfo table[] = {
    {"keep", .label = N_("As file"), .colors = {0x77767b, 0x6b6a70}},
#define QS_PRECISION(id, method, ...) {__VA_ARGS__},
#include "core/graph/precision-rows.h"
#undef QS_PRECISION
};

const char qs_precision_names[] = "keep"
#define QS_PRECISION(id, method, name, ...) "|" name
#include "core/graph/precision-rows.h"
#undef QS_PRECISION
    ;

const QsPrecisionInfo *
qs_precision_info(QsPrecision precision)
{
  return &table[precision];
}

const char *
qs_precision_name(QsPrecision precision)
{
  return table[precision].name;
}

gboolean
qs_precision_parse(const char *text, QsPrecision *precision)
{
  g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));

  for (guint i = 0; i < G_N_ELEMENTS(table); i++) {
    if (g_str_equal(table[i].name, lower) || g_strv_contains(table[i].aliases, lower)) {
      *precision = (QsPrecision)i;
      return TRUE;
    }
  }
  return FALSE;
}

char *
qs_precision_list_names(void)
{
  g_auto(GStrv) names = g_strsplit(qs_precision_names, "|", -1);
  g_autofree char *last = g_steal_pointer(&names[g_strv_length(names) - 1]);
  g_autofree char *others = g_strjoinv(", ", names);

  /* Translators: the end of a list, as in “fp32, fp16 or int8”. */
  return g_strdup_printf(_("%s or %s"), others, last);
}

gboolean
qs_precision_is_quantized(QsPrecision precision)
{
  return qs_dtype_is_integer(table[precision].weights);
}

gboolean
qs_precision_is_float(QsPrecision precision)
{
  return qs_dtype_is_float(table[precision].weights);
}

gboolean
qs_precision_is_weights_only(QsPrecision precision)
{
  return table[precision].is_weights_only;
}

gboolean
qs_precision_is_lossy(QsPrecision precision)
{
  return precision != QS_PRECISION_KEEP && precision != QS_PRECISION_FP32;
}

gboolean
qs_precision_needs_ranges(QsPrecision precision)
{
  return qs_dtype_is_integer(table[precision].activations);
}

static gboolean
is_narrower(const QsPrecisionInfo *a, const QsPrecisionInfo *b)
{
  if (qs_dtype_bits(a->weights) != qs_dtype_bits(b->weights))
    return qs_dtype_bits(a->weights) < qs_dtype_bits(b->weights);
  if (a->is_weights_only != b->is_weights_only)
    return b->is_weights_only;
  return qs_dtype_bits(a->activations) < qs_dtype_bits(b->activations);
}

guint
qs_precision_rank(QsPrecision precision)
{
  guint rank = 0;

  QS_FOR_EACH_PRECISION (other)
    rank += is_narrower(&table[other], &table[precision]);
  return rank;
}

static gboolean
is_choosable_float(const QsValue *value)
{
  return value && qs_dtype_takes_precision(value->type.dtype);
}

gboolean
qs_node_takes_precision(const QsNode *node)
{
  gboolean has_main_input = FALSE;

  if (!node->info || qs_node_has_flag(node, QS_OP_CONVERTS | QS_OP_INTEGER | QS_OP_FIXED_TYPE))
    return FALSE;
  for (guint i = 0; i < node->inputs->len; i++) {
    const QsValue *input = qs_node_input(node, i);
    if (input && qs_node_input_has_main_type(node, i)) {
      if (!is_choosable_float(input))
        return FALSE;
      has_main_input = TRUE;
    }
  }
  /* An Identity that only passes a weight on is part of that weight. */
  return has_main_input && is_choosable_float(qs_node_output(node, 0)) &&
         !qs_value_data(qs_node_output(node, 0));
}
