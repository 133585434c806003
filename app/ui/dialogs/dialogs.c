#include "app/ui/dialogs/dialogs.h"

#include <adwaita.h>
#include <glib/gi18n.h>

#include "qs-build-config.h"

/* The parent owns its chooser, which is not a widget. */
#define CHOOSER_KEY "qs-file-chooser"

/* GTK 4.22 crashes if a chooser is freed while its path bar is still reading a folder. This
 * outlasts any but a stalled mount. */
#define CHOOSER_GRACE_MS 3000

static void
destroy_chooser(gpointer chooser)
{
  gtk_native_dialog_destroy(chooser);
  g_timeout_add_once(CHOOSER_GRACE_MS, g_object_unref, chooser);
}

static void
on_file_response(GtkNativeDialog *chooser, int response, gpointer chosen)
{
  g_autoptr(GtkWindow) parent = g_object_ref(gtk_native_dialog_get_transient_for(chooser));
  gconstpointer data = g_object_get_data(G_OBJECT(chooser), "data");
  g_autoptr(GFile) file =
      response == GTK_RESPONSE_ACCEPT ? gtk_file_chooser_get_file(GTK_FILE_CHOOSER(chooser)) : NULL;

  g_object_set_data(G_OBJECT(parent), CHOOSER_KEY, NULL);
  if (file && g_file_peek_path(file))
    ((QsPathFunc)chosen)(parent, g_file_peek_path(file), data);
  else if (file)
    qs_show_error(parent, _("Cannot Use the File"), _("Only files on this computer can be used."));
}

static void
add_filters(GtkFileChooser *chooser, const QsFileRequest *request)
{
  g_autoptr(GtkFileFilter) some = gtk_file_filter_new();
  g_autoptr(GtkFileFilter) all = gtk_file_filter_new();

  gtk_file_filter_set_name(some, request->filter_name);
  for (const char *const *suffix = request->suffixes; *suffix; suffix++)
    gtk_file_filter_add_suffix(some, *suffix);
  gtk_file_filter_set_name(all, _("All Files"));
  gtk_file_filter_add_pattern(all, "*");
  gtk_file_chooser_add_filter(chooser, some);
  gtk_file_chooser_add_filter(chooser, all);
}

void
qs_choose_file(GtkWindow *parent, const QsFileRequest *request, QsPathFunc chosen,
               gconstpointer data)
{
  GtkFileChooserNative *native =
      gtk_file_chooser_native_new(request->title, parent, request->action, NULL, NULL);
  GtkFileChooser *chooser = GTK_FILE_CHOOSER(native);
  g_autoptr(GFile) folder = request->folder ? g_file_new_for_path(request->folder) : NULL;

  if (request->filter_name)
    add_filters(chooser, request);
  if (folder)
    gtk_file_chooser_set_current_folder(chooser, folder, NULL);
  if (request->name)
    gtk_file_chooser_set_current_name(chooser, request->name);
  g_object_set_data_full(G_OBJECT(parent), CHOOSER_KEY, native, destroy_chooser);
  g_object_set_data(G_OBJECT(native), "data", (gpointer)data);
  g_signal_connect(native, "response", G_CALLBACK(on_file_response), chosen);
  gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(native), TRUE);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(native));
}

typedef struct {
  GtkWindow *parent;
  void (*answered)(GtkWindow *parent, gboolean save);
} Question;

static void
on_save_response(AdwMessageDialog *dialog, const char *response, Question *question)
{
  /* The answer may close the parent, which GTK would still touch as it frees the dialog. */
  gtk_window_set_transient_for(GTK_WINDOW(dialog), NULL);
  if (!g_str_equal(response, "cancel"))
    question->answered(question->parent, g_str_equal(response, "save"));
}

void
qs_ask_to_save(GtkWindow *parent, void (*answered)(GtkWindow *parent, gboolean save))
{
  AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(adw_message_dialog_new(
      parent, _("Save the Config?"), _("Its changes are lost unless you save them.")));
  Question *question = g_memdup2(&(Question){parent, answered}, sizeof(Question));

  adw_message_dialog_add_responses(dialog, "cancel", _("_Cancel"), "discard", _("_Discard"), "save",
                                   _("_Save"), NULL);
  adw_message_dialog_set_response_appearance(dialog, "discard", ADW_RESPONSE_DESTRUCTIVE);
  adw_message_dialog_set_response_appearance(dialog, "save", ADW_RESPONSE_SUGGESTED);
  adw_message_dialog_set_default_response(dialog, "save");
  adw_message_dialog_set_close_response(dialog, "cancel");
  g_object_set_data_full(G_OBJECT(dialog), "question", question, g_free);
  g_signal_connect(dialog, "response", G_CALLBACK(on_save_response), question);
  gtk_window_present(GTK_WINDOW(dialog));
}

void
qs_ask_to_apply(GtkWindow *parent, const char *heading, const char *body, GtkWidget *details,
                const char *verb, GClosure *apply)
{
  AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(adw_message_dialog_new(parent, heading, body));

  adw_message_dialog_set_extra_child(dialog, details);
  adw_message_dialog_add_responses(dialog, "cancel", _("_Cancel"), "apply", verb, NULL);
  adw_message_dialog_set_response_appearance(dialog, "apply", ADW_RESPONSE_SUGGESTED);
  adw_message_dialog_set_default_response(dialog, "apply");
  adw_message_dialog_set_close_response(dialog, "cancel");
  g_signal_connect_closure(dialog, "response::apply", apply, FALSE);
  gtk_window_present(GTK_WINDOW(dialog));
}

void
qs_allow_applying(GtkWidget *details, gboolean allowed)
{
  adw_message_dialog_set_response_enabled(ADW_MESSAGE_DIALOG(gtk_widget_get_root(details)), "apply",
                                          allowed);
}

void
qs_show_error(GtkWindow *parent, const char *heading, const char *message)
{
  g_autofree char *body = g_utf8_make_valid(message, -1);
  AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG(adw_message_dialog_new(parent, heading, body));

  adw_message_dialog_add_response(dialog, "close", _("_Close"));
  adw_message_dialog_set_default_response(dialog, "close");
  gtk_window_present(GTK_WINDOW(dialog));
}

void
qs_show_about(GtkWindow *parent)
{
  AdwAboutWindow *about = g_object_new(
      ADW_TYPE_ABOUT_WINDOW, "transient-for", parent, "application-name", "Quantscope",
      "application-icon", QS_APP_ID, "version", QS_VERSION, "license-type", GTK_LICENSE_MIT_X11,
      "comments", _("See what a quantized ONNX model fuses, and what each precision costs."), NULL);

  adw_about_window_add_legal_section(about, _("The example's samples: Fashion-MNIST"),
                                     "© 2017 Zalando SE", GTK_LICENSE_MIT_X11, NULL);
  gtk_window_present(GTK_WINDOW(about));
}
