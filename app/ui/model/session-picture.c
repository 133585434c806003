/* Writing the graph as a picture. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "core/diagram/viewport.h"

static void
clear_look(gpointer look)
{
  qs_look_free(*(QsLook **)look);
}

static gpointer
write_picture(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autofree QsPictureSize *size = g_new(QsPictureSize, 1);

  return qs_look_write(*(QsLook **)input->request, input->path, size, job, error)
             ? g_steal_pointer(&size)
             : NULL;
}

static guint
accept_picture(QsSession *self, const QsWorkInput *input, gpointer size)
{
  if (((QsPictureSize *)size)->zoom < QS_READABLE_ZOOM)
    qs_session_emit_note(self, _("The graph had to shrink. An SVG keeps all its detail."));
  return qs_session_accept_export(self, input, size);
}

static const QsWorkType picture_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_EXPORTING,
    .run = write_picture,
    .free_result = g_free,
    .accept = accept_picture,
    .failure = N_("Cannot Export the Picture"),
};

void
qs_session_export_picture(QsSession *self, const char *path, QsLook *look)
{
  qs_session_start_activity(self, &picture_work,
                            (QsWorkInput){.path = (char *)path,
                                          .request = g_atomic_rc_box_dup(sizeof(gpointer), &look),
                                          .clear_request = clear_look});
}
