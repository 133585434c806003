#include "core/analysis/common/tuned-model.h"

#include "core/runtime/plan.h"

#include <glib/gi18n-lib.h>

static QsTuned *
apply(const QsModel *model, const QsConfig *config, gboolean is_sketch, const QsJob *job,
      GError **error)
{
  QsTuningAids aids = {config->calibration, qs_runtime_evaluate, is_sketch};
  GError *unreadable = NULL;

  if (aids.calibration && !qs_model_has_hash(model, aids.calibration->model_hash, &unreadable))
    aids.calibration = NULL;
  if (unreadable) {
    g_propagate_error(error, unreadable);
    return NULL;
  }
  return qs_apply_config(model->graph, config, &aids, job, error);
}

QsTuned *
qs_model_apply_config(const QsModel *model, const QsConfig *config, const QsJob *job,
                      GError **error)
{
  return apply(model, config, FALSE, job, error);
}

QsTuned *
qs_model_sketch_config(const QsModel *model, const QsConfig *config, GError **error)
{
  return apply(model, config, TRUE, NULL, error);
}

QsTuned *
qs_model_apply_calibrated(const QsModel *model, const QsConfig *config, const QsJob *job,
                          GError **error)
{
  g_autoptr(QsTuned) tuned = qs_model_apply_config(model, config, job, error);

  if (!tuned || !tuned->needs_calibration)
    return g_steal_pointer(&tuned);
  if (tuned->lacks_statistics)
    g_set_error(error, QS_ERROR, QS_ERROR_UNCALIBRATED,
                _("The config's calibration holds only minimums and maximums, and its options need "
                  "more; calibrate %s again on samples"),
                model->path);
  else if (config->calibration)
    g_set_error(
        error, QS_ERROR, QS_ERROR_UNCALIBRATED,
        _("The config's calibration is of another file than %s; calibrate again on samples"),
        model->path);
  else
    g_set_error(error, QS_ERROR, QS_ERROR_UNCALIBRATED,
                _("INT8 needs the ranges of the tensors of %s; calibrate on samples first"),
                model->path);
  return NULL;
}
