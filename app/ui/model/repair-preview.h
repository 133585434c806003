/* Trying repairs on a copy of the config, and accepting them. */
#pragma once

#include "app/ui/model/session.h"

/* What repairs would change. Reference-counted. */
typedef struct {
  QsConfig *config; /* whose last n_added repairs they are */
  guint n_added;
  QsInspection *before;
  QsInspection *after;
  gboolean is_exact;
  gboolean is_slower;
  double worst_loss_db; /* NAN if no constant changes */
  QsCureReport cures;   /* if the whole model is repaired */
} QsPreview;

QsPreview *qs_preview_ref(QsPreview *preview);
void qs_preview_unref(QsPreview *preview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsPreview, qs_preview_unref)

/* Ends in "previewed", unless the config changes first. Needs an inspection, and no activity.
 * @candidate: (nullable): the config with more repairs; NULL for all that are harmless */
void qs_preview_start(QsSession *session, const QsConfig *candidate);
/* Accepts its repairs, as one step. */
void qs_preview_apply(const QsPreview *preview, QsDocument *document);
