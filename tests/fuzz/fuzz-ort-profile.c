/* Reads ONNX Runtime's profile. */
#include "core/formats/ort-profile.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  g_auto(MemoryFile) file = memory_file_new(data, size);
  g_autoptr(GError) error = NULL;
  guint n_runs = 0;
  g_autoptr(GPtrArray) nodes = qs_ort_profile_read(file.path, &n_runs, NULL, &error);

  g_assert_true(!nodes != !error);
  g_assert_true(!nodes || nodes->len > 0);
  return 0;
}
