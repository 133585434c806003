/* The titled cards that the inspector is made of. */
#include "app/ui/inspector/inspector-private.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/widgets.h"

GtkBox *
qs_inspector_add_section(QsInspector *self, const char *title, int spacing)
{
  GtkWidget *card = qs_box_new(GTK_ORIENTATION_VERTICAL, spacing, "sheet");

  gtk_box_append(self->sections, qs_line_new(title, "section-title"));
  gtk_box_append(self->sections, card);
  return GTK_BOX(card);
}

void
qs_inspector_add_remainder(GtkBox *card, guint total)
{
  g_autofree char *text = NULL;

  if (total <= QS_INSPECTOR_ROWS)
    return;
  text = g_strdup_printf(_("and %u more"), total - QS_INSPECTOR_ROWS);
  gtk_box_append(card, qs_line_new(text, "dim"));
}
