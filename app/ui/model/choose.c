#include "app/ui/model/choose.h"

#include "core/project/actions.h"

#define MANY 5000

typedef struct {
  GArray *nodes; /* of QsHandle */
  QsPrecision precision;
} Request;

static void
free_request(gpointer request)
{
  g_array_unref(((Request *)request)->nodes);
  g_free(request);
}

static QsConfig *
copy_with(const QsProject *project, const Request *request, const QsJob *job)
{
  return qs_project_choose(project, request->nodes, request->precision, job);
}

static gpointer
choose(const QsTask *task, const QsJob *job, GError **error)
{
  return copy_with(&task->project, task->request, job);
}

/* An edit that came in between is not lost. */
static void
accept_choice(gpointer owner, const QsTask *task, gpointer config)
{
  const QsContext *context = owner;

  qs_document_edit(context->document, task->project.config == context->project->config
                                          ? qs_config_ref(config)
                                          : copy_with(context->project, task->request, NULL));
}

static const QsJobType choose_job = {
    .run = choose,
    .accept = accept_choice,
    .free_result = (GDestroyNotify)qs_config_unref,
    .free_request = free_request,
};

void
qs_choose_precision(QsContext *context, const GtkBitset *nodes, QsPrecision precision)
{
  Request *request = g_memdup2(&(Request){qs_list_handles(nodes), precision}, sizeof(Request));
  const QsTask *earlier = qs_jobs_find(context->jobs, &choose_job);

  if (earlier)
    qs_document_edit(context->document, copy_with(context->project, earlier->request, NULL));
  qs_jobs_abandon(context->jobs, &choose_job);
  /* Several nodes are tried on the whole graph. */
  guint n_visited = request->nodes->len > 1 ? context->project->model->graph->nodes->len : 1;
  if (n_visited + context->project->config->nodes->len > MANY) {
    qs_jobs_start(context->jobs, &choose_job, context, NULL, request);
  } else {
    qs_document_edit(context->document, copy_with(context->project, request, NULL));
    free_request(request);
  }
}
