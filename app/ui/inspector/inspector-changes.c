/* How a node differs from its partner in the graph beside the model's. */
#include "app/ui/inspector/inspector-private.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/widgets.h"

static void
add_change(GtkBox *card, const QsNodeChange *change)
{
  GtkWidget *row = qs_box_new(GTK_ORIENTATION_VERTICAL, 0, NULL);
  g_autofree char *values = g_strjoin(" → ", change->first, change->second, NULL);

  gtk_box_append(GTK_BOX(row), qs_paragraph_new(change->subject, "dim"));
  gtk_box_append(GTK_BOX(row), qs_paragraph_new(values, "strong numeric"));
  gtk_box_append(card, row);
}

static const char *
describe_difference(const QsComparedSide *side, QsHandle node)
{
  gboolean has_partner = side->partners[node] != QS_NO_HANDLE;

  if (side->differences[node] == QS_DIFFERENCE_ADDED)
    return _("Only the second graph has this node.");
  if (side->differences[node] == QS_DIFFERENCE_REMOVED)
    return has_partner ? _("In the second graph, another node does its work.")
                       : _("The second graph does not have this node.");
  return has_partner ? _("It is the same in both graphs.") : _("The config takes this node out.");
}

void
qs_inspector_add_changes(QsInspector *self, const QsState *state, const QsNode *node)
{
  const QsComparison *comparison = state->side ? state->side->comparison : NULL;
  if (!comparison)
    return;

  const QsComparedSide *side =
      node->graph == comparison->first.model->graph ? &comparison->first : &comparison->second;
  if (node->graph != side->model->graph)
    return;

  const GArray *changes = side->changes[node->handle];
  GtkBox *card = qs_inspector_add_section(self, _("Differences"), 8);
  /* Translators: the title of the second graph. */
  g_autofree char *legend =
      g_strdup_printf(_("This model with its config → %s"), state->side->title);

  gtk_box_append(card, changes ? qs_paragraph_new(legend, "dim tiny")
                               : qs_paragraph_new(describe_difference(side, node->handle), NULL));
  for (guint i = 0; changes && i < MIN(changes->len, QS_INSPECTOR_ROWS); i++)
    add_change(card, &g_array_index(changes, QsNodeChange, i));
  qs_inspector_add_remainder(card, changes ? changes->len : 0);
}
