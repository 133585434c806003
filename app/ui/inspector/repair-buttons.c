#include "app/ui/inspector/repair-buttons.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/widgets.h"
#include "core/graph/finding.h"

static gboolean
loses_more(const QsRepair *a, const QsRepair *b)
{
  return a->exact != b->exact ? b->exact : a->loss_db < b->loss_db;
}

/* The label has the effect of the one that loses most. @repairs: of QsRepair, of one kind */
static GtkWidget *
create_button(const GPtrArray *repairs, gboolean previews)
{
  GVariantBuilder target = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(QS_REPAIRS_TYPE));
  const QsRepair *worst = g_ptr_array_index(repairs, 0);
  GtkWidget *button = gtk_button_new(), *label;
  g_autofree char *described = NULL;
  g_autoptr(GString) effect = NULL;
  g_autofree char *text = NULL;

  for (guint i = 0; i < repairs->len; i++) {
    const QsRepair *repair = g_ptr_array_index(repairs, i);

    g_variant_builder_add(&target, QS_REPAIR_FORMAT, repair->kind, repair->tensor);
    if (loses_more(repair, worst))
      worst = repair;
  }
  described = qs_repair_describe_effect(worst);
  effect = g_string_new(described);
  /* A line breaks before the effect, not inside it. */
  g_string_replace(effect, " ", "\u00a0", 0);
  /* Translators: a repair, and its effect on the values. */
  text = g_strdup_printf(previews ? _("%s (%s)…") : _("%s (%s)"), worst->summary, effect->str);
  label = qs_paragraph_new(text, NULL);
  g_object_set(label, "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
  gtk_button_set_child(GTK_BUTTON(button), label);
  gtk_widget_add_css_class(button, "repair");
  gtk_accessible_update_property(GTK_ACCESSIBLE(button), GTK_ACCESSIBLE_PROPERTY_LABEL, text, -1);
  gtk_actionable_set_action_target_value(GTK_ACTIONABLE(button), g_variant_builder_end(&target));
  gtk_actionable_set_action_name(GTK_ACTIONABLE(button),
                                 previews ? "win.preview-repairs" : "win.repair");
  return button;
}

static gboolean
starts_with_kind(gconstpointer repairs, gconstpointer kind)
{
  const QsRepair *first = g_ptr_array_index((const GPtrArray *)repairs, 0);
  return g_str_equal(first->kind, kind);
}

void
qs_append_repair_buttons(GtkBox *box, const GPtrArray *findings, gboolean previews)
{
  g_autoptr(GPtrArray) kinds = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

  for (guint i = 0; i < findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(findings, i);

    for (guint j = 0; j < finding->repairs->len; j++) {
      QsRepair *repair = g_ptr_array_index(finding->repairs, j);
      guint place;

      if (!g_ptr_array_find_with_equal_func(kinds, repair->kind, starts_with_kind, &place)) {
        place = kinds->len;
        g_ptr_array_add(kinds, g_ptr_array_new());
      }
      g_ptr_array_add(g_ptr_array_index(kinds, place), repair);
    }
  }
  for (guint i = 0; i < kinds->len; i++)
    gtk_box_append(box, create_button(g_ptr_array_index(kinds, i), previews));
}
