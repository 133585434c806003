#include "app/ui/model/files/config-reading.h"

#include <glib/gi18n.h>

void
qs_config_reading_free(gpointer data)
{
  QsConfigReading *reading = data;

  g_clear_pointer(&reading->config, qs_config_unref);
  g_clear_error(&reading->config_error);
  g_clear_error(&reading->reference_error);
  g_free(reading);
}

gpointer
qs_config_reading_run(const QsTask *task, const QsJob *job, GError **error)
{
  g_auto(QsProject) project = qs_project_copy(&task->project);
  const QsConfig *open = task->project.config;
  QsConfigReading reading = {0};
  GError **config_error = task->request ? &reading.config_error : error;
  QsConfig *config = qs_project_read_config(task->path, NULL, config_error);

  if (config && !qs_config_check(config, project.model->graph, config_error))
    g_clear_pointer(&config, qs_config_unref);
  if (!config && !task->request)
    return NULL;
  qs_project_take_config(&project, config ? config : qs_config_new());
  /* The one that is open already is not read again. */
  if (!task->request && open->reference_model && g_strcmp0(config->reference, open->reference) == 0)
    qs_config_set_reference(config, open->reference, open->reference_model);
  else
    qs_project_load_reference(&project, task->request, job, &reading.reference_error);
  reading.config = qs_config_ref(project.config);
  return g_memdup2(&reading, sizeof reading);
}

QsConfig *
qs_config_reading_finish(QsConfigReading *reading, const QsConfig *earlier, QsNotifier *notifier)
{
  if (reading->config_error)
    qs_notify_failure(notifier, _("Cannot Use the Config"), reading->config_error->message);
  if (reading->reference_error)
    qs_notify_failure(notifier, _("Cannot Open the Reference"), reading->reference_error->message);
  if (earlier && !reading->config->reference)
    qs_config_set_reference(reading->config, earlier->reference, earlier->reference_model);
  return g_steal_pointer(&reading->config);
}
