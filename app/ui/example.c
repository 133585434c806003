#include "app/ui/example.h"

#include "qs-build-config.h"

/* Both places are relative to the program's folder: in the build folder, and in a prefix that may
 * have been moved. Returns: (nullable) */
static char *
find_beside_program(const char *built, const char *installed, const char *name)
{
  const char *const folders[] = {built, installed};
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *base = program ? g_path_get_dirname(program) : NULL;

  for (gsize i = 0; base && i < G_N_ELEMENTS(folders); i++) {
    g_autofree char *path = g_build_filename(base, folders[i], name, NULL);

    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return g_canonicalize_filename(path, NULL);
  }
  return NULL;
}

char *
qs_example_path(const char *name)
{
  char *path = find_beside_program("../../data", "../share/quantscope/example", name);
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
qs_locale_path(void)
{
  char *path = find_beside_program("../../po", "../share/locale", NULL);
  return path ? path : g_strdup(QS_LOCALEDIR);
}

char *
qs_schemas_path(void)
{
  g_autofree char *compiled =
      find_beside_program("../../data", "../share/glib-2.0/schemas", "gschemas.compiled");

  return compiled ? g_path_get_dirname(compiled) : g_strdup(QS_SCHEMADIR);
}
