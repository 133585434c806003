#include "core/analysis/tuned-model.h"

#include <glib/gi18n-lib.h>

QsTuned *
qs_model_apply_config(const QsModel *model, const QsConfig *config, const QsJob *job,
                      GError **error)
{
  const QsCalibration *calibration = config->calibration;
  g_autofree char *hash = calibration ? qs_model_dup_hash(model, error) : NULL;

  if (calibration && !hash)
    return NULL;
  if (calibration && !g_str_equal(hash, calibration->model_hash))
    calibration = NULL;
  return qs_apply_config(model->graph, config, calibration, job, error);
}

QsTuned *
qs_model_apply_calibrated(const QsModel *model, const QsConfig *config, const QsJob *job,
                          GError **error)
{
  g_autoptr(QsTuned) tuned = qs_model_apply_config(model, config, job, error);

  if (!tuned || !tuned->needs_calibration)
    return g_steal_pointer(&tuned);
  if (config->calibration)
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
