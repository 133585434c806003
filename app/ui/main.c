#include "app/ui/application.h"
#include "app/view/program.h"

/* A theme that is forced would replace libadwaita's style sheet, and ours is made for that one.
 * Only its wish for a dark window is granted. */
static void
tame_theme(void)
{
  const char *theme = g_getenv("GTK_THEME");

  if (theme && strcasestr(theme, "dark"))
    g_setenv("ADW_DEBUG_COLOR_SCHEME", "prefer-dark", FALSE);
  g_unsetenv("GTK_THEME");
}

int
main(int argc, char **argv)
{
  g_autoptr(QsApplication) application = NULL;

  qs_program_set_up();
  g_set_application_name("Quantscope");

  tame_theme();
  application = qs_application_new();
  return g_application_run(G_APPLICATION(application), argc, argv);
}
