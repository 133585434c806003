#include "app/ui/model/repair-preview.h"

#include "core/graph/counted.h"

#include <glib/gi18n.h>
#include <math.h>

static void
clear_preview(QsPreview *preview)
{
  g_clear_pointer(&preview->config, qs_config_unref);
  g_clear_pointer(&preview->before, qs_inspection_unref);
  g_clear_pointer(&preview->after, qs_inspection_unref);
}

QS_DEFINE_COUNTED(QsPreview, qs_preview, clear_preview)

/* Neither side is checked on samples, so that they compare. */
static gpointer
try_repairs(const QsTask *task, const QsJob *job, GError **error)
{
  g_autoptr(QsPreview) preview = g_atomic_rc_box_new0(QsPreview);
  g_auto(QsProject) repaired = qs_project_copy(&task->project);
  const QsRepairRequest all = {.all = TRUE, .cure = QS_CURE_AUTO};

  if (task->request)
    qs_project_take_config(&repaired, qs_config_ref(task->request));
  else if (!qs_project_repair(&repaired, &all, &preview->cures, job, error))
    return NULL;
  preview->config = qs_config_ref(repaired.config);
  preview->n_added = repaired.config->repairs->len - task->project.config->repairs->len;
  preview->before = qs_project_inspect(&task->project, 0, job, error);
  preview->after = preview->before ? qs_project_inspect(&repaired, 0, job, error) : NULL;
  return preview->after ? g_steal_pointer(&preview) : NULL;
}

static const QsRepairChoice *
added_repair(const QsPreview *preview, guint position)
{
  const GPtrArray *repairs = preview->config->repairs;
  return g_ptr_array_index(repairs, repairs->len - preview->n_added + position);
}

static gboolean
is_added(const QsPreview *preview, const QsRepair *repair)
{
  for (guint i = 0; i < preview->n_added; i++)
    if (g_str_equal(added_repair(preview, i)->kind, repair->kind) &&
        g_str_equal(added_repair(preview, i)->tensor, repair->tensor))
      return TRUE;
  return FALSE;
}

/* What a repair costs is known to the finding that offered it. */
static void
accept_preview(gpointer session, const QsTask *task, gpointer result)
{
  const GPtrArray *findings = QS_SESSION(session)->state.inspection->findings;
  QsPreview *preview = result;

  preview->is_exact = preview->cures.n_rescaled == 0;
  preview->worst_loss_db = NAN;
  for (guint i = 0; task->request && i < findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(findings, i);

    for (guint j = 0; j < finding->repairs->len; j++) {
      const QsRepair *repair = g_ptr_array_index(finding->repairs, j);

      if ((repair->exact && !repair->slower) || !is_added(preview, repair))
        continue;
      preview->is_exact &= repair->exact;
      preview->is_slower |= repair->slower;
      preview->worst_loss_db = fmin(preview->worst_loss_db, repair->loss_db);
    }
  }
  g_signal_emit_by_name(session, "previewed", preview);
}

static const QsJobType preview_job = {
    .run = try_repairs,
    .accept = accept_preview,
    .free_result = (GDestroyNotify)qs_preview_unref,
    .free_request = (GDestroyNotify)qs_config_unref,
    .failure = N_("Cannot Repair the Model"),
    .inputs = QS_INPUT_CONFIG,
    .activity = QS_ACTIVITY_PREVIEWING,
};

void
qs_preview_start(QsSession *session, const QsConfig *candidate)
{
  g_return_if_fail(session->state.inspection);
  qs_jobs_start(session->jobs, &preview_job, session, NULL,
                candidate ? qs_config_ref(candidate) : NULL);
}

void
qs_preview_apply(const QsPreview *preview, QsDocument *document)
{
  const QsProject *project = qs_document_get_project(document);
  QsConfig *config;

  /* A file that was being read may have arrived since. */
  if (preview->after->model != project->model)
    return;
  config = qs_config_copy(project->config);
  for (guint i = 0; i < preview->n_added; i++)
    qs_config_add_repair(config, added_repair(preview, i)->kind, added_repair(preview, i)->tensor);
  qs_document_edit(document, config);
}
