#include "app/ui/widgets/widgets.h"

#include <adwaita.h>
#include <glib/gi18n.h>

#include "core/diagram/paint.h"
#include "core/graph/text.h"

#define SWATCH_SIZE 10

const QsPalette *
qs_palette_get(void)
{
  AdwStyleManager *style = adw_style_manager_get_default();
  return qs_palette_find(adw_style_manager_get_dark(style),
                         adw_style_manager_get_high_contrast(style));
}

QsColor
qs_work_color(QsWorkKind work)
{
  const QsPalette *palette = qs_palette_get();

  if (work == QS_WORK_CONVERSION)
    return palette->conversion;
  return palette->precisions[work == QS_WORK_INTEGER ? QS_PRECISION_INT8 : QS_PRECISION_FP32];
}

static GtkWidget *
with_classes(GtkWidget *widget, const char *classes)
{
  g_auto(GStrv) names = g_strsplit(classes ? classes : "", " ", -1);

  for (char **name = names; *name; name++)
    gtk_widget_add_css_class(widget, *name);
  return widget;
}

void
qs_label_set_raw_text(GtkLabel *label, const char *text)
{
  g_autofree char *printable = qs_text_printable(text);
  gtk_label_set_text(label, printable);
}

void
qs_label_take_text(GtkLabel *label, char *text)
{
  qs_label_set_raw_text(label, text);
  g_free(text);
}

GtkWidget *
qs_line_new(const char *text, const char *classes)
{
  GtkWidget *label =
      g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);

  qs_label_set_raw_text(GTK_LABEL(label), text);
  return with_classes(label, classes);
}

GtkWidget *
qs_paragraph_new(const char *text, const char *classes)
{
  GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, "wrap", TRUE, "wrap-mode",
                                  PANGO_WRAP_WORD_CHAR, NULL);
  PangoAttrList *attributes = pango_attr_list_new();

  /* A hyphen would look like part of a tensor's name. */
  pango_attr_list_insert(attributes, pango_attr_insert_hyphens_new(FALSE));
  gtk_label_set_attributes(GTK_LABEL(label), attributes);
  pango_attr_list_unref(attributes);
  qs_label_set_raw_text(GTK_LABEL(label), text);
  return with_classes(label, classes);
}

GtkWidget *
qs_box_new(GtkOrientation orientation, int spacing, const char *classes)
{
  return with_classes(gtk_box_new(orientation, spacing), classes);
}

GtkWidget *
qs_add_fact(GtkBox *box, const char *key, char *value)
{
  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12);
  GtkWidget *value_label = qs_line_new(value, "strong numeric");

  gtk_label_set_xalign(GTK_LABEL(value_label), 1);
  gtk_widget_set_hexpand(value_label, TRUE);
  gtk_widget_set_tooltip_text(value_label, gtk_label_get_text(GTK_LABEL(value_label)));
  gtk_box_append(GTK_BOX(row), qs_line_new(key, "dim"));
  gtk_box_append(GTK_BOX(row), value_label);
  gtk_box_append(box, row);
  g_free(value);
  return value_label;
}

void
qs_add_paragraph(GtkBox *box, char *text, const char *classes)
{
  gtk_box_append(box, qs_paragraph_new(text, classes));
  g_free(text);
}

GtkWidget *
qs_icon_button_new(const char *icon, const char *label, const char *action, GVariant *target)
{
  GtkWidget *button = gtk_button_new_from_icon_name(icon);

  gtk_widget_add_css_class(button, "flat");
  gtk_widget_set_focus_on_click(button, FALSE);
  gtk_widget_set_tooltip_text(button, label);
  gtk_accessible_update_property(GTK_ACCESSIBLE(button), GTK_ACCESSIBLE_PROPERTY_LABEL, label, -1);
  gtk_actionable_set_action_target_value(GTK_ACTIONABLE(button), target);
  gtk_actionable_set_action_name(GTK_ACTIONABLE(button), action);
  return button;
}

static void
draw_swatch(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer color)
{
  qs_paint_rounded_path(cr, (QsRect){0, 0, width, height}, 3);
  qs_paint_set_color(cr, GPOINTER_TO_UINT(color), 1);
  cairo_fill(cr);
}

GtkWidget *
qs_legend_entry_new(QsColor color, const char *text)
{
  GtkWidget *entry = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 5);
  GtkWidget *swatch = g_object_new(GTK_TYPE_DRAWING_AREA, "content-width", SWATCH_SIZE,
                                   "content-height", SWATCH_SIZE, "valign", GTK_ALIGN_CENTER, NULL);

  gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(swatch), draw_swatch, GUINT_TO_POINTER(color),
                                 NULL);
  gtk_box_append(GTK_BOX(entry), swatch);
  gtk_box_append(GTK_BOX(entry), with_classes(gtk_label_new(text), "dim tiny"));
  return entry;
}

GtkWidget *
qs_symbol_entry_new(const char *symbol, QsColor color, const char *text)
{
  g_autofree char *markup = g_markup_printf_escaped(
      "<span color='#%06x' alpha='100%%'>%s</span> %s", color, symbol, text);
  return with_classes(g_object_new(GTK_TYPE_LABEL, "use-markup", TRUE, "label", markup, NULL),
                      "dim tiny");
}

void
qs_fill_work_legend(GtkBox *legend)
{
  static const char *const labels[] = {
      [QS_WORK_INTEGER] = N_("INT8"),
      [QS_WORK_FLOAT] = N_("float"),
      [QS_WORK_CONVERSION] = N_("Q/DQ, Cast"),
  };

  qs_box_clear(legend);
  for (QsWorkKind work = 0; work < QS_N_WORK_KINDS; work++)
    gtk_box_append(legend, qs_legend_entry_new(qs_work_color(work), _(labels[work])));
}

void
qs_box_clear(GtkBox *box)
{
  for (GtkWidget *child; (child = gtk_widget_get_first_child(GTK_WIDGET(box)));)
    gtk_box_remove(box, child);
}

void
qs_widget_set_class(GtkWidget *widget, const char *name, gboolean is_set)
{
  if (is_set)
    gtk_widget_add_css_class(widget, name);
  else
    gtk_widget_remove_css_class(widget, name);
}
