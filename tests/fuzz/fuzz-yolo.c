/* Reads one of YOLO's text files, as a detector's and as one with key points. */
#include "tests/fuzz/box-labels.h"
#include "tests/fuzz/fuzz.h"

static gboolean
read_both_ways(QsBoxLabels *labels, const QsSamples *samples, GError **error)
{
  return qs_box_labels_read_yolo_file(labels, 0, labels->path, TRUE, error) &&
         qs_box_labels_read_yolo_file(labels, 1, labels->path, FALSE, error);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  g_auto(MemoryFile) file = memory_file_new(data, size);

  try_box_labels(file.path, read_both_ways);
  return 0;
}
