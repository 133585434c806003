/* Keeping a draft of the unsaved edits, and offering one that a crash has left. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#define DRAFT_DELAY_MS 700

void
qs_session_offer_draft(QsSession *self)
{
  g_clear_pointer(&self->orphan, qs_draft_unref);
  self->orphan = qs_draft_find_orphan(self->state.model->path);
  if (self->orphan)
    qs_session_set_alert(self, QS_ALERT_DRAFT, _("Some edits for this model were never saved."));
  else
    qs_session_set_alert(self, QS_ALERT_NONE, NULL);
}

void
qs_session_drop_orphan(QsSession *self)
{
  qs_draft_adopt(self->orphan);
  g_clear_pointer(&self->orphan, qs_draft_unref);
}

void
qs_session_drop_draft(QsSession *self)
{
  g_clear_handle_id(&self->draft_timer, g_source_remove);
  g_clear_pointer(&self->draft, qs_draft_unref);
}

static gpointer
write_draft(const QsWorkInput *input, const QsJob *job, GError **error)
{
  qs_draft_write(input->request, input->config);
  return NULL;
}

static const QsWorkType draft_work = {.slot = QS_SLOT_DRAFT, .run = write_draft};

static gboolean
on_draft_due(gpointer data)
{
  QsSession *self = data;

  if (self->works[QS_SLOT_DRAFT])
    return G_SOURCE_CONTINUE;
  self->draft_timer = 0;
  if (!self->draft)
    self->draft = qs_draft_new(self->state.model->path);
  if (self->draft)
    qs_session_start_with(self, &draft_work,
                          (QsWorkInput){.request = g_atomic_rc_box_acquire(self->draft),
                                        .clear_request = qs_draft_clear});
  return G_SOURCE_REMOVE;
}

void
qs_session_keep_draft(QsSession *self)
{
  if (!self->state.is_edited)
    qs_session_drop_draft(self);
  else if (!self->draft_timer)
    self->draft_timer = g_timeout_add(DRAFT_DELAY_MS, on_draft_due, self);
}
