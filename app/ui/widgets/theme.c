#include "app/ui/widgets/theme.h"

#include "core/graph/precision.h"

static void
update_sheet(AdwStyleManager *manager, GParamSpec *property, GtkStyleProvider *sheet)
{
  GdkDisplay *display = gdk_display_get_default();
  gboolean is_contrast = g_str_equal(property->name, "high-contrast"), is_wanted;

  g_object_get(manager, property->name, &is_wanted, NULL);
  if (is_wanted)
    gtk_style_context_add_provider_for_display(
        display, sheet, GTK_STYLE_PROVIDER_PRIORITY_APPLICATION + 1 + is_contrast);
  else
    gtk_style_context_remove_provider_for_display(display, sheet);
}

/* A sheet has the name of the style manager's @property. */
static void
follow(AdwApplication *application, const char *property)
{
  AdwStyleManager *manager = adw_application_get_style_manager(application);
  GtkCssProvider *sheet = gtk_css_provider_new();
  g_autofree char *signal = g_strconcat("notify::", property, NULL);
  g_autofree char *path = g_strdup_printf(
      "%s/%s.css", g_application_get_resource_base_path(G_APPLICATION(application)), property);

  gtk_css_provider_load_from_resource(sheet, path);
  g_object_set_data_full(G_OBJECT(application), signal, sheet, g_object_unref);
  g_signal_connect_object(manager, signal, G_CALLBACK(update_sheet), sheet, G_CONNECT_DEFAULT);
  update_sheet(manager, g_object_class_find_property(G_OBJECT_GET_CLASS(manager), property),
               GTK_STYLE_PROVIDER(sheet));
}

/* A badge has its precision's name as a class. */
static void
color_badges(AdwStyleManager *manager, GParamSpec *property, GtkCssProvider *sheet)
{
  g_autoptr(GString) css = g_string_new(NULL);

  QS_FOR_EACH_PRECISION (precision)
    g_string_append_printf(
        css, ".badge.%s { background: #%06x; }", qs_precision_name(precision),
        qs_precision_info(precision)->colors[adw_style_manager_get_dark(manager)]);
  gtk_css_provider_load_from_data(sheet, css->str, -1);
}

void
qs_theme_follow_desktop(AdwApplication *application)
{
  AdwStyleManager *manager = adw_application_get_style_manager(application);
  g_autoptr(GtkCssProvider) badges = gtk_css_provider_new();

  color_badges(manager, NULL, badges);
  g_signal_connect_object(manager, "notify::dark", G_CALLBACK(color_badges), badges,
                          G_CONNECT_DEFAULT);
  gtk_style_context_add_provider_for_display(gdk_display_get_default(), GTK_STYLE_PROVIDER(badges),
                                             GTK_STYLE_PROVIDER_PRIORITY_APPLICATION + 1);
  follow(application, "dark");
  follow(application, "high-contrast");
}
