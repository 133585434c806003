/* ONNX Runtime's own times, laid on the source graph. */
#pragma once

#include "core/config/config.h"
#include "core/graph/model.h"

/* One of ONNX Runtime's nodes that no source node could be found for. */
typedef struct {
  char *name;
  char *op;
  double latency_ms;
} QsUnmatchedNode;

/* Reference-counted and unchanging. A time is the median of the runs after the first. */
typedef struct {
  char *path;
  guint n_runs;
  double latency_ms; /* of all its nodes */
  double unmatched_ms;
  double *node_ms;   /* by source handle; NAN for a node without a step of its own */
  GArray *unmatched; /* of QsUnmatchedNode, the slowest first */
} QsImportedProfile;

/* @path: a profile of @model as exported with @config. Fails where no node of it matches.
 * Returns: (transfer full) */
QsImportedProfile *qs_import_profile(const QsModel *model, const QsConfig *config, const char *path,
                                     const QsJob *job, GError **error);
QsImportedProfile *qs_imported_profile_ref(QsImportedProfile *profile);
void qs_imported_profile_unref(QsImportedProfile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsImportedProfile, qs_imported_profile_unref)
