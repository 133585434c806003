#include "app/view/program.h"

#include "qs-build-config.h"

#include <glib/gstdio.h>
#include <libintl.h>
#include <locale.h>
#include <signal.h>

char *
qs_program_find_file(const char *built, const char *installed, const char *name)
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

void
qs_program_set_up(void)
{
  g_autofree char *translations = qs_program_find_file("../../po", "../share/locale", NULL);

  setlocale(LC_ALL, "");
  bindtextdomain(GETTEXT_PACKAGE, translations ? translations : QS_LOCALEDIR);
  bind_textdomain_codeset(GETTEXT_PACKAGE, "UTF-8");
  textdomain(GETTEXT_PACKAGE);
  /* A write past “ulimit -f” then fails as on a full disk: with a message, and nothing left over.
   */
  signal(SIGXFSZ, SIG_IGN);
}

guint64
qs_file_size(const char *path)
{
  GStatBuf status;

  return g_stat(path, &status) == 0 ? status.st_size : 0;
}
