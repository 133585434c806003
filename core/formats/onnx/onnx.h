#pragma once

#include "core/graph/model.h"

/* Reads a model whatever its mistakes. Large tensors stay in their files until they are needed;
 * by then a file that is missing or has changed is that tensor's error.
 * Returns: (transfer full) */
QsModel *qs_onnx_read(const char *path, const QsJob *job, GError **error);

/* The description, domain, version and properties that the file gives its model.
 * Returns: (transfer full): of strings, each key followed by its value */
GPtrArray *qs_onnx_list_metadata(const QsModel *model);

/* Writes @graph, which is model->graph or derived from it, with @model's metadata. Atomic, and
 * safe over the file that @model came from. The same graph always gives the same bytes. */
gboolean qs_onnx_write(const QsModel *model, const QsGraph *graph, const char *path,
                       const QsJob *job, GError **error);
