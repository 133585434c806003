#include <glib/gi18n.h>
#include <locale.h>

#include "app/ui/application.h"
#include "qs-build-config.h"

int
main(int argc, char **argv)
{
  g_autoptr(QsApplication) application = NULL;

  setlocale(LC_ALL, "");
  bindtextdomain(GETTEXT_PACKAGE, QS_LOCALEDIR);
  bind_textdomain_codeset(GETTEXT_PACKAGE, "UTF-8");
  textdomain(GETTEXT_PACKAGE);
  g_set_application_name("Quantscope");

  application = qs_application_new();
  return g_application_run(G_APPLICATION(application), argc, argv);
}
