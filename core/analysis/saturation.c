#include "core/analysis/saturation.h"

#include "core/analysis/common/configured-model.h"
#include "core/analysis/rescale-choice.h"
#include "core/runtime/plan.h"
#include "core/targets/target.h"

#include <glib/gi18n-lib.h>

const char *
qs_loss_source_name(QsLossSource source)
{
  static const char *const names[] = {"weights", "random", "samples"};

  return names[source];
}

char *
qs_cure_report_describe(const QsCureReport *report)
{
  GString *text = g_string_new(NULL);

  if (report->n_rescaled > 0) {
    g_string_printf(text,
                    g_dngettext(GETTEXT_PACKAGE, "%u tensor is rescaled, which keeps the speed.",
                                "%u tensors are rescaled, which keeps the speed.",
                                report->n_rescaled),
                    report->n_rescaled);
    g_string_append_c(text, ' ');
    g_string_append_printf(
        text,
        report->loss_source == QS_LOSS_FROM_WEIGHTS
            ? _("That costs the output’s SQNR up to %.1f dB, judged by the weights alone.")
        : report->loss_source == QS_LOSS_FROM_RANDOM
            ? _("That costs the output’s SQNR about %.1f dB, judged on random samples.")
            : _("That costs the output’s SQNR about %.1f dB, judged on the samples."),
        report->loss_db);
  }
  if (report->n_rescaled > 0 && report->n_exact > 0)
    g_string_append_c(text, ' ');
  if (report->n_exact > 0)
    g_string_append_printf(
        text,
        g_dngettext(GETTEXT_PACKAGE, "%u tensor gets an exact cure, which is slower.",
                    "%u tensors get an exact cure, which is slower.", report->n_exact),
        report->n_exact);
  return g_string_free(text, FALSE);
}

gboolean
qs_count_saturating_nodes(const QsModel *model, const QsConfig *config, guint *count,
                          const QsJob *job, GError **error)
{
  const QsTargetChoice *target = &config->parsed_target;

  *count = 0;
  if (!qs_target_saturates(target))
    return TRUE;

  g_autoptr(QsConfigured) configured = qs_model_apply_config(model, config, job, error);
  g_autoptr(QsGraph) fused =
      configured ? qs_target_apply(target, configured->graph, qs_runtime_evaluate, NULL, job, error)
                 : NULL;
  if (!fused)
    return FALSE;

  *count = qs_count_saturating(fused);
  return TRUE;
}

static guint
accept_exact_cures(const QsInspection *inspection, QsConfig *config)
{
  guint count = 0;

  for (guint i = 0; i < inspection->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inspection->findings, i);
    const QsRepair *repair = qs_saturation_find_cure(finding, TRUE);
    count += repair && qs_config_add_repair(config, repair->kind, repair->tensor);
  }
  return count;
}

QsConfig *
qs_cure_saturation(QsModel *model, const QsConfig *config, QsSaturationCure cure,
                   const QsInspectData *data, QsCureReport *report, const QsJob *job,
                   GError **error)
{
  g_autoptr(QsConfig) cured = qs_config_copy(config);
  g_autoptr(QsInspection) inspection = qs_inspect(model, cured, job, error);

  if (!inspection || (cure != QS_CURE_UINT8 &&
                      !qs_choose_rescaling(inspection, cured, cure, data, report, job, error)))
    return NULL;

  /* A tensor's cure can leave one of its readers out, which then offers another. */
  for (guint n_seen = config->repairs->len;;) {
    if (n_seen < cured->repairs->len) {
      n_seen = cured->repairs->len;
      qs_inspection_unref(inspection);
      if (!(inspection = qs_inspect(model, cured, job, error)))
        return NULL;
    }
    report->n_exact += accept_exact_cures(inspection, cured);
    if (n_seen == cured->repairs->len)
      return g_steal_pointer(&cured);
  }
}
