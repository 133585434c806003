#include "core/analysis/repair.h"

#include <glib/gi18n-lib.h>

/* In a model that mixes int8 and uint8, each round reaches one tensor further. */
#define MAX_ROUNDS 256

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

static gboolean
can_saturate(const QsInspection *inspection)
{
  for (guint i = 0; i < inspection->findings->len; i++)
    if (g_str_equal(((QsFinding *)inspection->findings->pdata[i])->code, QS_SATURATION_CODE))
      return TRUE;
  return FALSE;
}

QsConfig *
qs_repair_and_cure(QsModel *model, const QsConfig *config, QsSaturationCure cure,
                   const QsInspectData *data, QsCureReport *report, const QsJob *job,
                   GError **error)
{
  g_autoptr(QsConfig) repaired = qs_config_copy(config);
  QsCureReport cures = {0};

  for (guint round = 0; round < MAX_ROUNDS; round++) {
    if (!qs_job_report(job, round / (round + 2.0), _("Repairing"), error))
      return NULL;

    g_autoptr(QsInspection) inspection = qs_inspect(model, repaired, job, error);
    if (!inspection)
      return NULL;
    /* These come first, since they move more nodes to integers. */
    if (accept_harmless_repairs(inspection, repaired) > 0)
      continue;
    if (!can_saturate(inspection))
      break;

    const QsJob quiet = {job ? job->cancellable : NULL};
    g_autoptr(QsConfig) before = g_steal_pointer(&repaired);
    repaired = qs_cure_saturation(model, before, cure, data, &cures, &quiet, error);
    if (!repaired)
      return NULL;
    if (repaired->repairs->len == before->repairs->len)
      break;
    /* The accuracy that may be spent is spent once. */
    if (cure == QS_CURE_AUTO)
      cure = QS_CURE_UINT8;
  }
  if (report)
    *report = cures;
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
    return QS_FAIL_NULL(error, QS_ERROR_CONFIG, _("%s: no finding offers the repair “%s” for “%s”"),
                        model->path, kind, tensor);
  return QS_FAIL_NULL(error, QS_ERROR_CONFIG, _("%s: no finding offers the repair “%s”"),
                      model->path, kind);
}
