/* Reads COCO's JSON. */
#include "tests/fuzz/box-labels.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  g_auto(MemoryFile) file = memory_file_new(data, size);

  try_box_labels(file.path, qs_box_labels_read_coco);
  return 0;
}
