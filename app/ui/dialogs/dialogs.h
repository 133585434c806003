/* File choosers and message windows. Their API differs between GTK 4.8 and later releases, so it
 * is used only here. A callback is not called once its @parent is closed. */
#pragma once

#include <gtk/gtk.h>

typedef struct {
  GtkFileChooserAction action;
  const char *title;
  const char *filter_name;     /* (nullable) */
  const char *const *suffixes; /* of the filter */
  const char *folder;          /* (nullable): where it starts */
  const char *name;            /* (nullable): suggested for saving */
} QsFileRequest;

typedef void (*QsPathFunc)(GtkWindow *parent, const char *path, gconstpointer data);

/* Calls @chosen unless the user cancels. */
void qs_choose_file(GtkWindow *parent, const QsFileRequest *request, QsPathFunc chosen,
                    gconstpointer data);

/* Calls @answered unless the user cancels. */
void qs_ask_to_save(GtkWindow *parent, void (*answered)(GtkWindow *parent, gboolean save));

/* Invokes @apply, as a handler of the dialog's response, unless the user cancels.
 * @details: (nullable), and @apply: floating. @verb: the label of its button */
void qs_ask_to_apply(GtkWindow *parent, const char *heading, const char *body, GtkWidget *details,
                     const char *verb, GClosure *apply);
/* For the @details of such a dialog. */
void qs_allow_applying(GtkWidget *details, gboolean allowed);

void qs_show_error(GtkWindow *parent, const char *heading, const char *message);
void qs_show_about(GtkWindow *parent);
