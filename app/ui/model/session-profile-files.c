/* The profile as a file for other programs, and ONNX Runtime's own beside it. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "app/view/format.h"
#include "core/analysis/profile/profile-files.h"

#define NAMED_STRAYS 3

typedef struct {
  QsProfile *profile;
  QsImportedProfile *imported; /* (nullable) */
  gboolean is_trace;
} Request;

static void
clear_request(gpointer data)
{
  Request *request = data;

  qs_profile_unref(request->profile);
  g_clear_pointer(&request->imported, qs_imported_profile_unref);
}

static gpointer
write_profile(const QsWorkInput *input, const QsJob *job, GError **error)
{
  const Request *request = input->request;

  if (request->is_trace)
    qs_profile_save_trace(request->profile, input->path, error);
  else
    qs_profile_save_csv(request->profile, request->imported, input->path, error);
  return NULL;
}

static const QsWorkType write_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_EXPORTING,
    .run = write_profile,
    .accept = qs_session_accept_export,
    .failure = N_("Cannot Export the Profile"),
};

static void
export_profile(QsSession *self, const char *path, gboolean as_trace)
{
  const QsState *state = &self->state;
  Request *request;

  if (!state->profile)
    return;
  request = g_atomic_rc_box_new(Request);
  *request = (Request){qs_profile_ref(state->profile),
                       state->imported ? qs_imported_profile_ref(state->imported) : NULL, as_trace};
  qs_session_start_activity(
      self, &write_work,
      (QsWorkInput){.path = (char *)path, .request = request, .clear_request = clear_request});
}

void
qs_session_export_csv(QsSession *self, const char *path)
{
  export_profile(self, path, FALSE);
}

void
qs_session_export_trace(QsSession *self, const char *path)
{
  export_profile(self, path, TRUE);
}

static gpointer
import_profile(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return qs_import_profile(input->model, input->config, input->path, job, error);
}

static char *
describe_strays(const QsImportedProfile *imported)
{
  guint count = imported->unmatched->len;
  g_autoptr(GString) names = g_string_new(NULL);
  g_autofree char *time = qs_format_ms(imported->unmatched_ms);

  for (guint i = 0; i < MIN(count, NAMED_STRAYS); i++)
    g_string_append_printf(names, "%s%s", i > 0 ? ", " : "",
                           g_array_index(imported->unmatched, QsUnmatchedNode, i).name);
  return g_strdup_printf(ngettext("%u of ONNX Runtime's nodes (%s) has no match here: %s%s",
                                  "%u of ONNX Runtime's nodes (%s) have no match here: %s%s",
                                  count),
                         count, time, names->str, count > NAMED_STRAYS ? ", …" : "");
}

static guint
accept_import(QsSession *self, const QsWorkInput *input, gpointer result)
{
  QsImportedProfile *imported = result;
  g_autofree char *strays = describe_strays(imported);

  g_clear_pointer(&self->state.imported, qs_imported_profile_unref);
  self->state.imported = qs_imported_profile_ref(imported);
  if (imported->unmatched->len > 0)
    qs_session_emit_note(self, strays);
  return QS_CHANGE_PROFILE | QS_CHANGE_IMPORT;
}

static const QsWorkType import_work = {
    .slot = QS_SLOT_IMPORT,
    .run = import_profile,
    .free_result = (GDestroyNotify)qs_imported_profile_unref,
    .accept = accept_import,
    .failure = N_("Cannot Use the Profile"),
};

void
qs_session_import_profile(QsSession *self, const char *path)
{
  qs_session_start(self, &import_work, path);
  qs_session_emit_changed(self, 0);
}
