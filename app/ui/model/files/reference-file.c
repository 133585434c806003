#include "app/ui/model/files/reference-file.h"

#include <glib/gi18n.h>

/* Returns: a config that has it */
static gpointer
read_reference(const QsTask *task, const QsJob *job, GError **error)
{
  g_auto(QsProject) project = qs_project_copy(&task->project);

  qs_project_take_config(&project, qs_config_new());
  return qs_project_load_reference(&project, task->path, job, error) ? qs_config_ref(project.config)
                                                                     : NULL;
}

/* Returns: (transfer full) */
static QsConfig *
copy_with_reference(const QsContext *context, const QsConfig *read)
{
  QsConfig *config = qs_config_copy(context->project->config);

  qs_config_set_reference(config, read->reference, read->reference_model);
  return config;
}

static void
accept_chosen(gpointer context, const QsTask *task, gpointer read)
{
  qs_document_edit(((QsContext *)context)->document, copy_with_reference(context, read));
}

static const QsJobType open_job = {
    .run = read_reference,
    .accept = accept_chosen,
    .free_result = (GDestroyNotify)qs_config_unref,
    .failure = N_("Cannot Open the Reference"),
};

void
qs_reference_open(QsContext *context, const char *path)
{
  qs_jobs_start(context->jobs, &open_job, context, path, NULL);
}

static void
accept_reshaped(gpointer context, const QsTask *task, gpointer read)
{
  qs_document_amend(((QsContext *)context)->document, copy_with_reference(context, read));
}

static const QsJobType reshape_job = {
    .run = read_reference,
    .accept = accept_reshaped,
    .free_result = (GDestroyNotify)qs_config_unref,
    .failure = N_("Cannot Open the Reference"),
    .fails_quietly = TRUE,
    .inputs = QS_INPUT_REFERENCE,
};

static gboolean
have_same_shapes(const QsModel *a, const QsModel *b)
{
  return a->fixed_shapes->len == b->fixed_shapes->len &&
         (a->fixed_shapes->len == 0 || g_strv_equal((const char *const *)a->fixed_shapes->pdata,
                                                    (const char *const *)b->fixed_shapes->pdata));
}

void
qs_reference_follow(QsContext *context, guint changes)
{
  const QsConfig *config = context->project->config;

  if (changes & QS_CHANGE_EDIT && changes & QS_CHANGE_OPTIONS && config->reference_model &&
      !have_same_shapes(config->reference_model, context->project->model))
    qs_jobs_start(context->jobs, &reshape_job, context, config->reference, NULL);
}
