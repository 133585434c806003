#include "core/analysis/saturation.h"

#include "core/analysis/common/tuned-model.h"
#include "core/passes/target.h"
#include "core/runtime/plan.h"

gboolean
qs_count_saturating_nodes(const QsModel *model, const QsConfig *config, guint *count,
                          const QsJob *job, GError **error)
{
  QsTargetChoice target;

  *count = 0;
  if (!qs_target_parse(config->target, &target, error))
    return FALSE;
  if (!target.target->saturates)
    return TRUE;

  g_autoptr(QsTuned) tuned = qs_model_apply_config(model, config, job, error);
  g_autoptr(QsGraph) fused =
      tuned ? qs_target_apply(&target, tuned->graph, qs_runtime_evaluate, NULL, job, error) : NULL;
  if (!fused)
    return FALSE;

  *count = qs_count_saturating(fused);
  return TRUE;
}

/* What cannot be rescaled, such as an activation, becomes uint8. Returns: (nullable) */
static const QsRepair *
choose_repair(const QsFinding *finding, QsSaturationCure cure)
{
  const QsRepair *exact = NULL;

  for (guint i = 0; i < finding->repairs->len; i++) {
    const QsRepair *repair = g_ptr_array_index(finding->repairs, i);
    if (repair->exact)
      exact = repair;
    else if (cure == QS_CURE_RESCALE)
      return repair;
  }
  return exact;
}

/* Returns: whether the model's values have changed */
static gboolean
accept_cures(const QsInspection *inspection, QsSaturationCure cure, QsConfig *config)
{
  gboolean has_changed = FALSE;

  for (guint i = 0; i < inspection->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inspection->findings, i);
    const QsRepair *repair =
        g_str_equal(finding->code, QS_SATURATION_CODE) ? choose_repair(finding, cure) : NULL;
    if (repair && qs_config_add_repair(config, repair->kind, repair->tensor))
      has_changed |= !repair->exact;
  }
  return has_changed;
}

QsConfig *
qs_cure_saturation(QsModel *model, const QsConfig *config, QsSaturationCure cure,
                   const QsInspectData *data, guint *n_added, const QsJob *job, GError **error)
{
  g_autoptr(QsConfig) cured = qs_config_copy(config);

  /* New weights give later nodes new inputs, on which those may saturate in turn. */
  for (gboolean again = TRUE; again;) {
    g_autoptr(QsInspection) inspection = qs_inspect_with_data(model, cured, data, job, error);
    if (!inspection)
      return NULL;
    again = accept_cures(inspection, cure, cured) && data;
  }
  if (n_added)
    *n_added = cured->repairs->len - config->repairs->len;
  return g_steal_pointer(&cured);
}
