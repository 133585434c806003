/* A diagram with all that is known of its nodes: what the window and `render` draw. */
#pragma once

#include "core/analysis/comparison.h"
#include "core/analysis/inspect/inspect.h"
#include "core/analysis/profile/imported-profile.h"
#include "core/analysis/profile/profile.h"
#include "core/analysis/search/sensitivity.h"
#include "core/diagram/picture.h"

/* It borrows its members. All but the diagram may be NULL. */
typedef struct {
  QsDiagram *diagram;
  const QsInspection *inspection;
  const QsProfile *profile;
  gboolean profile_is_stale;
  const QsImportedProfile *imported;
  const QsSensitivity *sensitivity;
  gboolean sensitivity_is_stale;
  const QsComparison *comparison; /* with the diagram's model on either side */
} QsScene;

/* A node's time in a run, with that of its Q and DQ nodes while @diagram folds those away. */
double qs_shown_latency(const QsRunProfile *run, const QsDiagram *diagram, QsHandle node);

/* Writes SVG, PNG or PDF, by the ending of @path. @size: (out) */
gboolean qs_look_write(const QsLook *look, const char *path, QsPictureSize *size, const QsJob *job,
                       GError **error);
