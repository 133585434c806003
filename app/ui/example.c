#include "app/ui/example.h"

#include "app/view/program.h"
#include "qs-build-config.h"

char *
qs_example_path(const char *name)
{
  char *path = qs_program_find_file("../../data", "../share/quantscope/example", name);
  return path ? path : g_build_filename(QS_PKGDATADIR, "example", name, NULL);
}

void
qs_example_complete(QsOpenRequest *request)
{
  request->model = qs_example_path(QS_EXAMPLE_MODEL);
  if (!request->data && !request->labels)
    request->labels = qs_example_path("fashion.labels.npy");
  if (!request->data)
    request->data = qs_example_path("fashion.samples.npz");
  if (!request->reference)
    request->reference = qs_example_path("fashion.fp32.onnx");
}

char *
qs_schemas_path(void)
{
  g_autofree char *compiled =
      qs_program_find_file("../../data", "../share/glib-2.0/schemas", "gschemas.compiled");

  return compiled ? g_path_get_dirname(compiled) : g_strdup(QS_SCHEMADIR);
}
