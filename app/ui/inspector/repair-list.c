#include "app/ui/inspector/repair-list.h"

#include <glib/gi18n.h>

#include "app/ui/inspector/repair-buttons.h"
#include "app/ui/widgets/widgets.h"

/* @repairs: of QS_REPAIRS_TYPE */
static GtkWidget *
create_remove_button(const char *label, GVariant *repairs)
{
  return qs_icon_button_new("user-trash-symbolic", label, "win.remove-repairs", repairs);
}

static GtkWidget *
create_tensor_row(GVariant *repair)
{
  GtkBox *row = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
  g_autoptr(GVariant) tensor = g_variant_get_child_value(repair, 1);
  GtkWidget *name = qs_line_new(g_variant_get_bytestring(tensor), "tiny");

  gtk_widget_set_hexpand(name, TRUE);
  gtk_widget_set_tooltip_text(name, gtk_label_get_text(GTK_LABEL(name)));
  gtk_box_append(row, name);
  gtk_box_append(
      row, create_remove_button(_("Remove This Repair"), g_variant_new_array(NULL, &repair, 1)));
  return GTK_WIDGET(row);
}

/* There may be hundreds of rows, so they are made when they are first asked for. */
static void
on_expanded(GtkExpander *expander, GParamSpec *property, GtkActionable *remove_all)
{
  GVariant *repairs = gtk_actionable_get_action_target_value(remove_all);
  GtkWidget *rows;

  if (gtk_expander_get_child(expander))
    return;
  rows = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  for (gsize i = 0; i < g_variant_n_children(repairs); i++) {
    g_autoptr(GVariant) repair = g_variant_get_child_value(repairs, i);
    gtk_box_append(GTK_BOX(rows), create_tensor_row(repair));
  }
  gtk_expander_set_child(expander, rows);
}

static GtkWidget *
create_kind_row(const QsConfig *config, const char *kind, gboolean is_open)
{
  GVariantBuilder repairs = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(QS_REPAIRS_TYPE));
  GtkBox *heading = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
  GtkWidget *expander = gtk_expander_new(NULL), *count, *remove_all;
  g_autofree char *text = NULL;
  guint n_tensors = 0;

  for (guint i = 0; i < config->repairs->len; i++) {
    const QsRepairChoice *choice = g_ptr_array_index(config->repairs, i);

    if (g_str_equal(choice->kind, kind)) {
      g_variant_builder_add(&repairs, QS_REPAIR_FORMAT, kind, choice->tensor);
      n_tensors++;
    }
  }
  text = g_strdup_printf(ngettext("%u tensor", "%u tensors", n_tensors), n_tensors);
  count = qs_line_new(text, "dim");
  remove_all = create_remove_button(_("Remove These Repairs"), g_variant_builder_end(&repairs));
  gtk_widget_set_hexpand(count, TRUE);
  gtk_box_append(heading, qs_line_new(kind, "strong"));
  gtk_box_append(heading, count);
  gtk_box_append(heading, remove_all);
  gtk_expander_set_label_widget(GTK_EXPANDER(expander), GTK_WIDGET(heading));
  gtk_widget_set_name(expander, kind);
  g_signal_connect(expander, "notify::expanded", G_CALLBACK(on_expanded), remove_all);
  gtk_expander_set_expanded(GTK_EXPANDER(expander), is_open);
  return expander;
}

void
qs_show_accepted_repairs(GtkBox *box, const QsConfig *config)
{
  g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);

  for (GtkWidget *row = gtk_widget_get_first_child(GTK_WIDGET(box)); row;
       row = gtk_widget_get_next_sibling(row))
    if (GTK_IS_EXPANDER(row) && gtk_expander_get_expanded(GTK_EXPANDER(row)))
      g_hash_table_add(open, g_strdup(gtk_widget_get_name(row)));
  qs_box_clear(box);
  for (guint i = 0; i < config->repairs->len; i++) {
    char *kind = ((QsRepairChoice *)g_ptr_array_index(config->repairs, i))->kind;

    if (g_hash_table_add(shown, kind))
      gtk_box_append(box, create_kind_row(config, kind, g_hash_table_contains(open, kind)));
  }
  if (config->repairs->len == 0)
    gtk_box_append(box, qs_paragraph_new(_("None yet. Findings offer them."), "dim"));
}
