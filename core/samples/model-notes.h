/* What Ultralytics' exporters write into a model's metadata. */
#pragma once

#include "core/graph/model.h"

typedef struct {
  gboolean is_ultralytics; /* without it, all else is empty */
  const char *task;        /* interned: "detect", "classify" and so on; YOLOv5 leaves it empty */
  gboolean is_rtdetr;
  int size[2];            /* the height and width that it was exported for, or 0 */
  GPtrArray *class_names; /* of valid UTF-8 */
} QsModelNotes;

/* @model: (nullable). Returns: (transfer full) */
QsModelNotes *qs_model_notes_new(const QsModel *model);
void qs_model_notes_free(QsModelNotes *notes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsModelNotes, qs_model_notes_free)
