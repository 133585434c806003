#include "core/project/project.h"

#include "core/config/config-file.h"
#include "core/engines/runner.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/paths.h"

#include <glib/gi18n-lib.h>

QsProject
qs_project_copy(const QsProject *project)
{
  if (project->model)
    qs_model_ref(project->model);
  if (project->config)
    qs_config_ref(project->config);
  if (project->samples)
    qs_samples_ref(project->samples);
  if (project->calibration_samples)
    qs_samples_ref(project->calibration_samples);
  if (project->engine)
    qs_engine_choice_ref(project->engine);
  return *project;
}

void
qs_project_clear(QsProject *project)
{
  g_clear_pointer(&project->samples, qs_samples_unref);
  g_clear_pointer(&project->calibration_samples, qs_samples_unref);
  g_clear_pointer(&project->engine, qs_engine_choice_unref);
  qs_project_take_config(project, NULL);
  g_clear_pointer(&project->model, qs_model_unref);
}

void
qs_project_take_config(QsProject *project, QsConfig *config)
{
  if (project->config)
    qs_config_unref((QsConfig *)project->config);
  project->config = config;
}

QsConfig *
qs_project_edit_config(QsProject *project)
{
  QsConfig *copy = qs_config_copy(project->config);

  qs_project_take_config(project, copy);
  return copy;
}

QsCriteria
qs_project_get_criteria(const QsProject *project)
{
  QsCriteria criteria = project->criteria;

  /* Random numbers cannot keep or miss a budget. */
  if (project->samples)
    qs_criteria_take_config(&criteria, project->config, NULL);
  return qs_criteria_put_budgets_first(&criteria);
}

QsModel *
qs_project_read_model(const char *path, const char *const *shapes, const QsJob *job, GError **error)
{
  g_autoptr(QsModel) model = qs_onnx_read(path, job, error);

  for (; model && shapes && *shapes; shapes++)
    if (!qs_model_fix_shape(model, *shapes, error))
      return NULL;
  return g_steal_pointer(&model);
}

QsConfig *
qs_project_read_config(const char *path, const char *target, GError **error)
{
  g_autoptr(QsConfig) config = path ? qs_config_read(path, error) : qs_config_new();

  if (!config || !qs_criteria_take_config(&(QsCriteria){0}, config, error))
    return NULL;
  if (target)
    qs_config_set_target(config, target);
  if (qs_config_check_target(config, error))
    return g_steal_pointer(&config);
  if (!target)
    g_prefix_error(error, "“%s”: ", path);
  return NULL;
}

gboolean
qs_project_load_reference(QsProject *project, const char *path, const QsJob *job, GError **error)
{
  const char *named = path ? path : project->config->reference;

  if (!named)
    return TRUE;

  g_autoptr(QsModel) reference = qs_project_read_model(
      named, (const char *const *)project->model->fixed_shapes->pdata, job, error);
  g_autofree char *absolute = qs_path_resolve(".", named);
  if (reference)
    qs_config_set_reference(qs_project_edit_config(project), absolute, reference);
  else if (!path && project->config->path)
    g_prefix_error(error, _("The reference of “%s”: "), project->config->path);
  return reference != NULL;
}

QsSamples *
qs_project_open_samples(const QsProject *project, const char *path, const char *labels,
                        GError **error)
{
  g_autoptr(QsSamples) samples =
      qs_samples_open_for_model(path, project->model, project->config, &qs_runner_computer, error);

  return samples && labels ? qs_samples_with_labels(samples, labels, error)
                           : g_steal_pointer(&samples);
}
