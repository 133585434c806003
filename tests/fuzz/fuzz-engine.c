/* Reads what an engine sends, as each kind of answer. */
#include "core/engines/frames.h"
#include "core/engines/steps.h"
#include "core/formats/ort-profile.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/builder.h"

typedef struct {
  const uint8_t *data;
  size_t size;
} Stream;

static gboolean
read_bytes(gpointer source, void *data, gsize size, GError **error)
{
  Stream *stream = source;

  if (size > stream->size)
    return QS_FAIL(error, QS_ERROR_ENGINE, "The end.");
  memcpy(data, stream->data, size);
  *stream = (Stream){stream->data + size, stream->size - size};
  return TRUE;
}

/* Each of these reads its own copy of the frame's position. */
static void
take_names(QsFrame frame)
{
  g_assert_true(g_utf8_validate(qs_frame_take_name(&frame), -1, NULL));
  g_assert_null(strchr(qs_frame_take_name(&frame), '\33'));
}

static void
take_outputs(QsFrame frame)
{
  g_autoptr(GPtrArray) tensors = qs_frame_take_tensors(&frame);

  for (guint i = 0; i < tensors->len; i++) {
    const QsTensor *tensor = g_ptr_array_index(tensors, i);
    g_assert_cmpuint(tensor->n_bytes, <=, frame.size);
    if (tensor->count > 0)
      qs_tensor_get(tensor, tensor->count - 1);
  }
}

static void
place_rows(const GPtrArray *rows, GBytes *optimized)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 1, 2, 2));
  qs_test_constant(graph, "w", QS_DTYPE_F32, QS_SHAPE(1, 1, 1, 1), (double[]){2});
  qs_test_node(graph, "Conv", "x w", "c");
  qs_test_node(graph, "Relu", "c", "y");
  qs_test_finish(graph, "y");

  g_autoptr(QsGraph) tagged = qs_graph_dup_tagged(graph);
  g_autoptr(GArray) steps = qs_steps_from_rows(tagged, rows, 1, optimized);
  for (guint i = 0; i < steps->len; i++) {
    QsHandle node = g_array_index(steps, QsEngineStep, i).node;
    g_assert_true(node == QS_NO_HANDLE || node < graph->nodes->len);
  }
}

static void
take_steps(QsFrame frame)
{
  g_autoptr(GBytes) profile = qs_frame_take_blob(&frame);
  g_autoptr(GBytes) optimized = qs_frame_take_blob(&frame);
  g_autoptr(GPtrArray) rows = qs_frame_take_rows(&frame);
  g_autoptr(GPtrArray) profile_rows = qs_ort_profile_parse(profile, "it", NULL, NULL);

  if (qs_frame_is_whole(&frame))
    place_rows(rows, optimized);
  if (profile_rows)
    place_rows(profile_rows, optimized);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  Stream stream = {data, size};
  g_auto(QsFrame) frame = {0};
  g_autoptr(GError) error = NULL;

  for (gboolean is_first = TRUE;
       qs_frame_read(&frame, read_bytes, &stream, is_first, QS_MAX_TENSOR_BYTES, &error);
       is_first = FALSE) {
    take_names(frame);
    take_outputs(frame);
    take_steps(frame);
  }
  g_assert_nonnull(error);
  return 0;
}
