#include "core/analysis/repair.h"

#include "core/analysis/saturation.h"
#include "core/passes/repairs/repairs.h"

#include <glib/gi18n-lib.h>

/* In a model that mixes int8 and uint8, each round reaches one tensor further. */
#define MAX_ROUNDS 256

/* A finding is offered each of its repairs that would change its tensor. */
static const struct {
  const char *code;
  const char *kinds[3];
} cures[] = {
    {"avx2-saturation", {"uint8-weights", "rescale-weights"}},
    {"bias-form", {"bias-scale"}},
    {"clamp-breaks-load", {"drop-clamp"}},
    {"concat-ranges", {"float"}},
    {"dilations-break-load", {"drop-dilations"}},
    {"dq-for-shape", {"shape-of-integers"}},
    {"dtype-conflict", {"declared-type"}},
    {"exact-mode-zero-point", {"zero-point"}},
    {"fp16-conv-fp32-batch-norm", {"both-fp16"}},
    {"int8-constant", {"uint8"}},
    {"int8-where", {"uint8"}},
    {"int8-zero-point", {"zero-point", "uint8"}},
    {"mask-in-scale", {"float"}},
    {"mixed-signedness", {"uint8"}},
    {"output-dtype-breaks-load", {"zero-point", "uint8"}},
    {"quantization-parameters", {"zero-point"}},
    {"redundant-qdq", {"merge-pairs"}},
    {"shared-float-output", {"merge-pairs", "shape-of-integers"}},
    {"shared-int8-tensor", {"uint8"}},
    {"transposed-weights", {"transpose-weights"}},
    {"unfused-activation", {"pair-before-clamp"}},
    {"wrong-bias-scale", {"bias-scale"}},
};

static void
advise_on_saturation(QsFinding *finding)
{
  if (!g_str_equal(finding->code, QS_SATURATION_CODE) || finding->severity == QS_SEVERITY_NOTE ||
      finding->repairs->len > 0)
    return;

  g_autofree char *message = finding->message;
  finding->message = g_strjoin(" ", message,
                               _("No repair can change this operand. Quantize both sides of the "
                                 "product as uint8, or set a float layer to INT8 here."),
                               NULL);
}

void
qs_offer_repairs(const QsGraph *source, const QsGraph *tuned, GPtrArray *findings)
{
  g_autoptr(QsRepairer) repairer = qs_repairer_new(source, tuned);

  for (guint i = 0; i < findings->len; i++) {
    QsFinding *finding = g_ptr_array_index(findings, i);
    for (guint row = 0; row < G_N_ELEMENTS(cures); row++)
      for (const char *const *kind = cures[row].kinds;
           *kind && g_str_equal(cures[row].code, finding->code); kind++)
        qs_repairer_offer(repairer, *kind, finding);
    advise_on_saturation(finding);
  }
}

static guint
accept_harmless_repairs(const QsInspection *inspection, QsConfig *config)
{
  guint n_added = 0;

  for (guint i = 0; i < inspection->findings->len; i++) {
    const QsRepair *repair = qs_finding_harmless_repair(g_ptr_array_index(inspection->findings, i));
    n_added += repair && qs_config_add_repair(config, repair->kind, repair->tensor);
  }
  return n_added;
}

QsConfig *
qs_repair_all(QsModel *model, const QsConfig *config, guint *n_added, const QsJob *job,
              GError **error)
{
  g_autoptr(QsConfig) repaired = qs_config_copy(config);

  for (guint round = 0; round < MAX_ROUNDS; round++) {
    if (!qs_job_report(job, round / (round + 2.0), _("Repairing"), error))
      return NULL;

    g_autoptr(QsInspection) inspection = qs_inspect(model, repaired, job, error);
    if (!inspection)
      return NULL;
    if (accept_harmless_repairs(inspection, repaired) == 0)
      break;
  }
  if (n_added)
    *n_added = repaired->repairs->len - config->repairs->len;
  return g_steal_pointer(&repaired);
}

QsConfig *
qs_repair_accept(QsModel *model, const QsConfig *config, const char *kind, const char *tensor,
                 const QsInspectData *data, const QsJob *job, GError **error)
{
  g_autoptr(QsInspection) inspection = qs_inspect_with_data(model, config, data, job, error);
  g_autoptr(QsConfig) repaired = qs_config_copy(config);

  if (!inspection)
    return NULL;
  for (guint i = 0; i < inspection->findings->len; i++) {
    const GPtrArray *repairs = ((QsFinding *)g_ptr_array_index(inspection->findings, i))->repairs;
    for (guint j = 0; j < repairs->len; j++) {
      const QsRepair *repair = g_ptr_array_index(repairs, j);
      if (g_str_equal(repair->kind, kind) && (!tensor || g_str_equal(repair->tensor, tensor)))
        qs_config_add_repair(repaired, kind, repair->tensor);
    }
  }
  if (repaired->repairs->len > config->repairs->len)
    return g_steal_pointer(&repaired);
  if (tensor)
    g_set_error(error, QS_ERROR, QS_ERROR_CONFIG,
                _("%s: no finding offers the repair “%s” for “%s”"), model->path, kind, tensor);
  else
    g_set_error(error, QS_ERROR, QS_ERROR_CONFIG, _("%s: no finding offers the repair “%s”"),
                model->path, kind);
  return NULL;
}
