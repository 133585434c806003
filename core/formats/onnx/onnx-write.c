/* Streams an encoded model, and its weights file if it needs one, to disk. */
#include "core/formats/atomic-file.h"
#include "core/formats/onnx/onnx-encode.h"
#include "core/formats/onnx/onnx-private.h"
#include "core/formats/onnx/onnx.h"

#include <glib/gi18n-lib.h>

typedef struct {
  const QsJob *job;
  guint64 written;
  guint64 total;
} Progress;

static gboolean
write_tensor(QsAtomicFile *file, const QsTensor *tensor, Progress *progress, GError **error)
{
  if (tensor->n_bytes == 0)
    return TRUE;

  g_autofree void *data = g_try_malloc(tensor->n_bytes);
  if (!data)
    return QS_FAIL(error, QS_ERROR_UNSUPPORTED,
                   _("There is not enough memory to write a tensor of %zu bytes."),
                   tensor->n_bytes);
  progress->written += tensor->n_bytes;
  return qs_tensor_read(tensor, data, error) &&
         qs_atomic_file_write(file, data, tensor->n_bytes, error) &&
         qs_job_report(progress->job, (double)progress->written / (double)progress->total,
                       _("Writing the model"), error);
}

static gboolean
write_model(QsAtomicFile *file, const QsEncodedModel *encoded, Progress *progress, GError **error)
{
  const GByteArray *bytes = encoded->bytes;
  guint64 done = 0;

  for (guint i = 0; i < encoded->inserts->len; i++) {
    const QsPlacement *insert = &g_array_index(encoded->inserts, QsPlacement, i);
    if (!qs_atomic_file_write(file, bytes->data + done, insert->offset - done, error) ||
        !write_tensor(file, insert->tensor, progress, error))
      return FALSE;
    done = insert->offset;
  }
  return qs_atomic_file_write(file, bytes->data + done, bytes->len - done, error);
}

static gboolean
write_weights(QsAtomicFile *file, const GArray *externals, Progress *progress, GError **error)
{
  for (guint i = 0; i < externals->len; i++) {
    const QsPlacement *place = &g_array_index(externals, QsPlacement, i);
    gsize gap = place->offset - qs_atomic_file_size(file);
    g_autofree void *padding = g_malloc0(gap);
    if (!qs_atomic_file_write(file, padding, gap, error) ||
        !write_tensor(file, place->tensor, progress, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
holds_weights_of(const Onnx__Model *notes, const char *path)
{
  for (gsize i = 0; i < notes->n_weight_files; i++)
    if (qs_is_same_file(notes->weight_files[i], path))
      return TRUE;
  return FALSE;
}

/* PATH.data; but a source model that stays, and reads that very file, keeps its weights. */
static char *
choose_weights_path(const QsModel *model, const Onnx__Model *notes, const char *path)
{
  gboolean replaces_source = model->path && qs_is_same_file(model->path, path);
  char *candidate = g_strconcat(path, ".data", NULL);

  for (guint n = 2; !replaces_source && holds_weights_of(notes, candidate); n++) {
    g_free(candidate);
    candidate = g_strdup_printf("%s.%u.data", path, n);
  }
  return candidate;
}

typedef struct {
  const QsModel *model;
  const QsGraph *graph;
  const char *weights_name;
} Content;

/* The name of the weights file has no bearing on its layout. */
static gboolean
write_interim_model(QsAtomicFile *file, const char *suffix, gpointer user_data, GError **error)
{
  const Content *content = user_data;
  g_autofree char *name = g_strconcat(content->weights_name, suffix, NULL);
  g_autoptr(QsEncodedModel) encoded = qs_onnx_encode(content->model, content->graph, name);

  return write_model(file, encoded, &(Progress){.total = encoded->size}, error);
}

static gboolean
write_files(Content *content, const QsEncodedModel *encoded, const char *path,
            const char *weights_path, const QsJob *job, GError **error)
{
  Progress progress = {.job = job, .total = encoded->size};
  for (guint i = 0; i < encoded->externals->len; i++)
    progress.total += g_array_index(encoded->externals, QsPlacement, i).tensor->n_bytes;

  g_autoptr(QsAtomicFile) file = qs_atomic_file_new(path, error);
  g_autoptr(QsAtomicFile) weights = NULL;
  if (!file || !write_model(file, encoded, &progress, error))
    return FALSE;
  if (encoded->externals->len > 0) {
    weights = qs_atomic_file_new(weights_path, error);
    if (!weights || !write_weights(weights, encoded->externals, &progress, error))
      return FALSE;
  }
  if (!qs_job_check(job, error))
    return FALSE;
  return weights ? qs_atomic_file_commit_pair(file, weights, write_interim_model, content, error)
                 : qs_atomic_file_commit(file, error);
}

static gboolean
refuse(const char *path, const char *cause, GError **error)
{
  return QS_FAIL(error, QS_ERROR_FILE, _("Cannot write “%s”. %s"), path, cause);
}

gboolean
qs_onnx_write(const QsModel *model, const QsGraph *graph, const char *path, const QsJob *job,
              GError **error)
{
  g_return_val_if_fail(model != NULL && graph != NULL && path != NULL, FALSE);

  g_autoptr(QsArena) arena = qs_arena_new();
  const Onnx__Model *notes = qs_arena_unpack_extra(arena, &onnx__model__descriptor, model->extra);
  if (notes->lost_weights)
    return refuse(path, notes->lost_weights, error);
  if (holds_weights_of(notes, path))
    return refuse(path, _("It holds the weights of the source model."), error);

  g_autofree char *weights_path = choose_weights_path(model, notes, path);
  g_autofree char *weights_name = g_path_get_basename(weights_path);
  g_autoptr(QsEncodedModel) encoded =
      qs_onnx_encode(model, graph, notes->n_weight_files > 0 ? weights_name : NULL);
  if (encoded->size > QS_PROTOBUF_MAX_BYTES) {
    qs_encoded_model_free(encoded);
    encoded = qs_onnx_encode(model, graph, weights_name);
  }
  if (encoded->size > QS_PROTOBUF_MAX_BYTES)
    return refuse(path, _("Even without its weights, it is over the format’s limit of 2 GB."),
                  error);
  return write_files(&(Content){model, graph, weights_name}, encoded, path, weights_path, job,
                     error);
}
