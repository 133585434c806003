/* Trying repairs on a copy of the config, and accepting them. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>
#include <math.h>

#include "core/analysis/repair.h"

QsPreview *
qs_preview_ref(QsPreview *preview)
{
  return g_atomic_rc_box_acquire(preview);
}

static void
clear_preview(gpointer data)
{
  QsPreview *preview = data;

  g_clear_pointer(&preview->config, qs_config_unref);
  g_clear_pointer(&preview->before, qs_inspection_unref);
  g_clear_pointer(&preview->after, qs_inspection_unref);
}

void
qs_preview_unref(QsPreview *preview)
{
  g_atomic_rc_box_release_full(preview, clear_preview);
}

/* Neither side is checked on samples, so that they compare. */
static gpointer
try_repairs(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autoptr(QsPreview) preview = g_atomic_rc_box_new0(QsPreview);
  const QsInspectData data = {input->options.samples, 0, input->options.n_threads};

  preview->config = input->candidate ? qs_config_copy(input->candidate)
                                     : qs_repair_and_cure(input->model, input->config, QS_CURE_AUTO,
                                                          &data, &preview->cures, job, error);
  if (!preview->config)
    return NULL;
  preview->n_added = preview->config->repairs->len - input->config->repairs->len;
  preview->before = qs_inspect(input->model, input->config, job, error);
  preview->after = preview->before ? qs_inspect(input->model, preview->config, job, error) : NULL;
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
static guint
accept_preview(QsSession *self, const QsWorkInput *input, gpointer result)
{
  const GPtrArray *findings = self->state.inspection->findings;
  QsPreview *preview = result;

  preview->is_exact = preview->cures.n_rescaled == 0;
  preview->worst_loss_db = NAN;
  for (guint i = 0; input->candidate && i < findings->len; i++) {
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
  g_signal_emit_by_name(self, "previewed", preview);
  return 0;
}

static const QsWorkType preview_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_PREVIEWING,
    .run = try_repairs,
    .free_result = (GDestroyNotify)qs_preview_unref,
    .accept = accept_preview,
    .failure = N_("Cannot Repair the Model"),
};

void
qs_session_preview(QsSession *self, const QsConfig *candidate)
{
  g_return_if_fail(self->state.inspection);
  qs_session_start_activity(self, &preview_work, (QsWorkInput){.candidate = (QsConfig *)candidate});
}

void
qs_session_apply_preview(QsSession *self, const QsPreview *preview)
{
  QsConfig *config;

  /* A file that was being read may have arrived since. */
  if (preview->after->model != self->state.model)
    return;
  config = qs_config_copy(self->state.config);
  for (guint i = 0; i < preview->n_added; i++)
    qs_config_add_repair(config, added_repair(preview, i)->kind, added_repair(preview, i)->tensor);
  qs_session_edit(self, config);
}
