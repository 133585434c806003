/* Reads an .npy or .npz as samples, forwards and backwards. */
#include "core/samples/samples.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/builder.h"

#define MAX_READ 8

static void
read_some(QsSamples *samples)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);

  for (guint i = 0; i < MIN(qs_samples_count(samples), MAX_READ); i++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) sample = qs_sample_reader_next(reader, &error);
    g_assert_true(!sample != !error);
    if (!sample)
      return;
  }
}

static void
open_for(const char *path, QsDtype dtype, QsShape shape)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  g_autoptr(GError) error = NULL;
  qs_test_input(graph, "x", dtype, shape);
  qs_test_node(graph, "Identity", "x", "y");
  qs_test_finish(graph, "y");

  g_autoptr(QsSamples) samples = qs_samples_open(path, graph, NULL, &error);
  g_assert_true(!samples != !error);
  if (!samples)
    return;
  g_autoptr(QsSamples) ends =
      qs_samples_subset(samples, (guint[]){qs_samples_count(samples) - 1, 0}, 2);
  read_some(samples);
  read_some(ends);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  g_auto(MemoryFile) file = memory_file_new(data, size);

  open_for(file.path, QS_DTYPE_F32, QS_SHAPE(QS_DIM_UNKNOWN, 2, QS_DIM_UNKNOWN));
  open_for(file.path, QS_DTYPE_S64, QS_SHAPE_UNKNOWN);
  return 0;
}
