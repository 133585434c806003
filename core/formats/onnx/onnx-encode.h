/* Encodes a model without touching its tensors' data, which the writer streams in afterwards. */
#pragma once

#include "core/graph/model.h"

typedef struct {
  guint64 offset;
  const QsTensor *tensor;
} QsPlacement;

typedef struct {
  GByteArray *bytes; /* all but the tensors' data */
  GArray *inserts;   /* of QsPlacement: where in @bytes each tensor's data is to be inserted */
  guint64 size;      /* with that data */
  GArray *externals; /* of QsPlacement: the content of the weights file */
} QsEncodedModel;

/* @weights_name: (nullable): the file beside the model that takes the large tensors.
 * Returns: (transfer full): it borrows the tensors of @graph */
QsEncodedModel *qs_onnx_encode(const QsModel *model, const QsGraph *graph,
                               const char *weights_name);
void qs_encoded_model_free(QsEncodedModel *encoded);

/* The same as an export has it: with a weights file only if the source has one, or if it must. */
QsEncodedModel *qs_onnx_encode_files(const QsModel *model, const QsGraph *graph,
                                     const char *weights_name, GError **error);

typedef gboolean (*QsByteSink)(gpointer sink, const void *data, gsize size, GError **error);

/* Each gives @write a whole file, with one tensor in memory at a time. */
gboolean qs_encoded_model_stream(const QsEncodedModel *encoded, QsByteSink write, gpointer sink,
                                 GError **error);
gboolean qs_encoded_model_stream_weights(const QsEncodedModel *encoded, QsByteSink write,
                                         gpointer sink, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEncodedModel, qs_encoded_model_free)
