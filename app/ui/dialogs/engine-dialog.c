#include "app/ui/dialogs/engine-dialog.h"

#include <glib/gi18n.h>

#include "app/ui/dialogs/dialogs.h"
#include "app/ui/widgets/pane.h"

#define QS_TYPE_ENGINE_FORM (qs_engine_form_get_type())
G_DECLARE_FINAL_TYPE(QsEngineForm, qs_engine_form, QS, ENGINE_FORM, AdwBin)

struct _QsEngineForm {
  AdwBin parent_instance;
  GtkDropDown *runtime_menu;
  GtkEditable *command_field;
  GtkEditable *library_field;
  GtkWidget *browse_button;
  GtkEditable *provider_field;
  GtkWidget *hint;
  QsSession *session;
  gboolean is_remote;
};

G_DEFINE_FINAL_TYPE(QsEngineForm, qs_engine_form, ADW_TYPE_BIN)

/* The menu lists these: all kinds but the builtin one. */
static const QsEngineKind *const *const runtimes = qs_engine_kinds + 1;

/* Returns: (nullable) (transfer full): NULL for one that is empty or does not apply */
static char *
read_field(GtkEditable *field)
{
  g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(field)));

  return *text && gtk_widget_get_sensitive(GTK_WIDGET(field)) ? g_steal_pointer(&text) : NULL;
}

/* Returns: (transfer full) */
static QsEngineChoice *
read_form(QsEngineForm *self)
{
  g_autofree char *library = read_field(self->library_field);
  g_autofree char *via = read_field(self->command_field);
  g_autofree char *provider = read_field(self->provider_field);
  g_autofree char *at_home = library && !self->is_remote && g_str_has_prefix(library, "~/")
                                 ? g_build_filename(g_get_home_dir(), library + 1, NULL)
                                 : NULL;

  return qs_engine_choice_new(
      &(QsEngineChoice){runtimes[gtk_drop_down_get_selected(self->runtime_menu)],
                        at_home ? at_home : library, via, provider});
}

static void
check_form(QsEngineForm *self)
{
  gtk_widget_set_sensitive(GTK_WIDGET(self->provider_field),
                           runtimes[gtk_drop_down_get_selected(self->runtime_menu)] ==
                               &qs_engine_ort);

  g_autoptr(QsEngineChoice) choice = read_form(self);
  /* It is remembered, and would later be loaded from whichever folder is the current one. */
  gboolean is_relative =
      !self->is_remote && choice->library && !g_path_is_absolute(choice->library);
  gboolean is_complete =
      self->is_remote ? choice->via != NULL : choice->library || choice->provider;

  gtk_widget_set_visible(self->hint, is_relative);
  qs_allow_applying(GTK_WIDGET(self), is_complete && !is_relative);
}

static void
try_engine(QsEngineForm *self)
{
  g_autoptr(QsEngineChoice) choice = read_form(self);

  if (self->session->state.activity == QS_ACTIVITY_NONE)
    qs_engines_try(self->session->engines, choice);
  else
    qs_notify_failure(QS_NOTIFIER(self->session), _("Cannot Use the Engine"),
                      _("Wait for the running job, or cancel it."));
}

static void
on_folder_chosen(GtkWindow *dialog, const char *path, gconstpointer form)
{
  g_autofree char *text = g_filename_display_name(path);

  gtk_editable_set_text(((const QsEngineForm *)form)->library_field, text);
}

static void
on_browse(QsEngineForm *self)
{
  qs_choose_file(
      GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(self))),
      &(QsFileRequest){GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, _("Choose a Python Environment")},
      on_folder_chosen, self);
}

static void
qs_engine_form_finalize(GObject *object)
{
  g_object_unref(QS_ENGINE_FORM(object)->session);
  G_OBJECT_CLASS(qs_engine_form_parent_class)->finalize(object);
}

static void
qs_engine_form_class_init(QsEngineFormClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_engine_form_finalize;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("engine-dialog.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsEngineForm, runtime_menu);
  gtk_widget_class_bind_template_child(widget_class, QsEngineForm, command_field);
  gtk_widget_class_bind_template_child(widget_class, QsEngineForm, library_field);
  gtk_widget_class_bind_template_child(widget_class, QsEngineForm, browse_button);
  gtk_widget_class_bind_template_child(widget_class, QsEngineForm, provider_field);
  gtk_widget_class_bind_template_child(widget_class, QsEngineForm, hint);
  gtk_widget_class_bind_template_callback(widget_class, on_browse);
}

static void
qs_engine_form_init(QsEngineForm *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}

/* With the user's own engine, if that is on the same kind of machine. */
static void
fill_form(QsEngineForm *self, const QsState *state)
{
  const QsEngineChoice *own = state->engines.own;
  const QsEngineChoice first = {qs_engine_kind_find(state->config->parsed_target.target->engine)};
  const QsEngineChoice *shown = own && !own->via == !self->is_remote ? own : &first;

  for (guint i = 0; runtimes[i]; i++) {
    gtk_string_list_append(GTK_STRING_LIST(gtk_drop_down_get_model(self->runtime_menu)),
                           _(runtimes[i]->title));
    if (runtimes[i] == shown->kind)
      gtk_drop_down_set_selected(self->runtime_menu, i);
  }
  gtk_editable_set_text(self->command_field, shown->via ? shown->via : "");
  gtk_editable_set_text(self->library_field, shown->library ? shown->library : "");
  gtk_editable_set_text(self->provider_field, shown->provider ? shown->provider : "");
  gtk_widget_set_visible(GTK_WIDGET(self->command_field), self->is_remote);
  gtk_widget_set_visible(self->browse_button, !self->is_remote);
  gtk_entry_set_placeholder_text(GTK_ENTRY(self->library_field),
                                 self->is_remote ? _("Optional; a path there") : "~/project/.venv");
}

void
qs_show_engine_dialog(GtkWindow *parent, QsSession *session, gboolean is_remote)
{
  QsEngineForm *self = g_object_new(QS_TYPE_ENGINE_FORM, NULL);
  const char *body =
      is_remote ? _("The command starts the program quantscope-engine there, and has to log in "
                    "without a password. That machine needs only the program and the runtime.")
                : _("Name the Python environment that has your runtime, or its shared library.");

  self->session = g_object_ref(session);
  self->is_remote = is_remote;
  fill_form(self, &session->state);
  qs_ask_to_apply(parent, is_remote ? _("Measure on Another Machine") : _("Choose an Engine"), body,
                  GTK_WIDGET(self), is_remote ? _("C_onnect") : _("_Use"),
                  g_cclosure_new_object_swap(G_CALLBACK(try_engine), G_OBJECT(self)));

  GtkEditable *const fields[] = {self->command_field, self->library_field, self->provider_field};
  for (guint i = 0; i < G_N_ELEMENTS(fields); i++)
    g_signal_connect_object(fields[i], "changed", G_CALLBACK(check_form), self, G_CONNECT_SWAPPED);
  g_signal_connect_object(self->runtime_menu, "notify::selected", G_CALLBACK(check_form), self,
                          G_CONNECT_SWAPPED);
  check_form(self);
  gtk_widget_grab_focus(GTK_WIDGET(is_remote ? self->command_field : self->library_field));
}
