#include "core/analysis/inspect/half-checks.h"

#include "core/passes/common/casts.h"
#include "core/quantize/repairs/repairs.h"

#include <glib/gi18n-lib.h>

/* Returns: (nullable) (transfer full) */
static QsFinding *
explain_losses(const QsValue *constant, QsUse use)
{
  const char *op = use.node->op;
  QsHalfLosses losses = qs_count_half_losses(qs_value_data(constant));
  QsFinding *finding = NULL;

  if (losses.n_overflowing > 0) {
    finding = qs_finding_new("fp16-constant-overflow", QS_SEVERITY_ERROR,
                             _("A constant overflows in FP16"));
    finding->message = g_strdup_printf(
        _("The constant “%s” reaches %g, and FP16 ends at 65504, so it becomes infinite. Set the "
          "%s that reads it to FP32."),
        constant->name, losses.largest, op);
  } else if (qs_half_losses_vanish(&losses) && !qs_is_offset(use.node, use.slot)) {
    finding = qs_finding_new("fp16-constant-vanishes", QS_SEVERITY_WARNING,
                             _("A constant vanishes in FP16"));
    finding->message = g_strdup_printf(
        _("The constant “%s” is too small for FP16, where %g becomes 0. If it keeps a division or "
          "a logarithm away from 0, that now gives infinities. Set the %s that reads it to FP32, "
          "with the nodes that need its result."),
        constant->name, losses.largest_vanishing, op);
  } else if (losses.n_sentinels > 0) {
    finding =
        qs_finding_new("fp16-mask-narrowed", QS_SEVERITY_NOTE, _("A mask is narrowed to FP16"));
    finding->message = g_strdup_printf(
        _("The constant “%s” is below -1e8, as a mask is, and does not fit FP16. It becomes "
          "-65504, which hides scores just as well."),
        constant->name);
  }
  return finding;
}

static void
check_constant(const QsGraph *source, const QsValue *half, GPtrArray *findings)
{
  QsValue *origin = qs_graph_value(source, half->origin);
  const QsTensor *original = qs_value_data(origin);

  if (!original || original->dtype != QS_DTYPE_F32)
    return;

  QsFinding *finding = explain_losses(origin, qs_value_use(half, 0));
  if (!finding)
    return;
  finding->tensor = origin->handle;
  for (guint i = 0; i < half->uses->len; i++)
    qs_finding_add_node(finding, qs_node_main_origin(qs_value_use(half, i).node));
  g_ptr_array_add(findings, finding);
}

static void
check_batch_norm(const QsValue *value, GPtrArray *findings)
{
  const QsNode *norm = qs_find_stranded_batch_norm(value);

  if (!norm)
    return;

  QsFinding *finding = qs_finding_new("fp16-conv-fp32-batch-norm", QS_SEVERITY_WARNING,
                                      _("FP16 Conv before an FP32 BatchNorm"));
  finding->message = g_strdup_printf(
      _("“%s” comes from an FP16 Conv and goes to an FP32 BatchNormalization. With a Cast between "
        "them, the two cannot be folded into one, which costs time, and the numbers are rounded "
        "before they are normalized. Make both FP16, or both FP32."),
      value->name);
  finding->tensor = value->origin;
  qs_finding_add_node(finding, qs_node_main_origin(qs_node_input(value->producer, 0)->producer));
  qs_finding_add_node(finding, qs_node_main_origin(norm));
  g_ptr_array_add(findings, finding);
}

void
qs_check_halves(const QsGraph *source, const QsGraph *configured, GPtrArray *findings)
{
  for (guint i = 0; i < configured->values->len; i++) {
    const QsValue *value = qs_graph_value(configured, i);
    if (value->initializer && value->type.dtype == QS_DTYPE_F16 && value->uses->len > 0)
      check_constant(source, value, findings);
    else
      check_batch_norm(value, findings);
  }
}
