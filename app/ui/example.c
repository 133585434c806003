#include "app/ui/example.h"

#include "qs-build-config.h"

char *
qs_example_path(const char *name)
{
  /* From the program's folder: in the build folder, and in a prefix that may have been moved. */
  static const char *const folders[] = {"../../data", "../share/quantscope/example"};
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *base = program ? g_path_get_dirname(program) : NULL;

  for (gsize i = 0; base && i < G_N_ELEMENTS(folders); i++) {
    g_autofree char *path = g_build_filename(base, folders[i], name, NULL);

    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return g_canonicalize_filename(path, NULL);
  }
  return g_build_filename(QS_PKGDATADIR, "example", name, NULL);
}
