#include "app/ui/widgets/pane.h"

typedef struct {
  QsSession *session;
  guint missed;
} QsPanePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(QsPane, qs_pane, ADW_TYPE_BIN)

static void
catch_up(QsPane *self)
{
  QsPanePrivate *priv = qs_pane_get_instance_private(self);
  guint changes = priv->missed;

  if (changes && priv->session && qs_pane_get_state(self)->model) {
    priv->missed = 0;
    QS_PANE_GET_CLASS(self)->update(self, qs_pane_get_state(self), changes);
  }
}

static void
note_changes(QsPane *self, guint changes)
{
  QsPanePrivate *priv = qs_pane_get_instance_private(self);

  priv->missed |= changes;
}

static void
catch_up_if_shown(QsPane *self)
{
  if (gtk_widget_get_mapped(GTK_WIDGET(self)))
    catch_up(self);
}

static void
on_style_changed(QsPane *self)
{
  note_changes(self, QS_CHANGE_PALETTE);
  catch_up_if_shown(self);
}

static void
qs_pane_map(GtkWidget *widget)
{
  catch_up(QS_PANE(widget));
  GTK_WIDGET_CLASS(qs_pane_parent_class)->map(widget);
}

static void
qs_pane_finalize(GObject *object)
{
  QsPanePrivate *priv = qs_pane_get_instance_private(QS_PANE(object));

  g_clear_object(&priv->session);
  G_OBJECT_CLASS(qs_pane_parent_class)->finalize(object);
}

static void
qs_pane_class_init(QsPaneClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = qs_pane_finalize;
  GTK_WIDGET_CLASS(klass)->map = qs_pane_map;
}

static void
qs_pane_init(QsPane *self)
{
  g_signal_connect_object(adw_style_manager_get_default(), "notify", G_CALLBACK(on_style_changed),
                          self, G_CONNECT_SWAPPED);
}

void
qs_pane_connect_all(GtkWidget *root, QsSession *session)
{
  if (QS_IS_PANE(root)) {
    QsPanePrivate *priv = qs_pane_get_instance_private(QS_PANE(root));

    priv->session = g_object_ref(session);
    priv->missed = QS_CHANGE_ALL;
    g_signal_connect_object(session, "changed", G_CALLBACK(note_changes), root, G_CONNECT_SWAPPED);
    g_signal_connect_object(session, "changed", G_CALLBACK(catch_up_if_shown), root,
                            G_CONNECT_SWAPPED | G_CONNECT_AFTER);
  }
  for (GtkWidget *child = gtk_widget_get_first_child(root); child;
       child = gtk_widget_get_next_sibling(child))
    qs_pane_connect_all(child, session);
}

QsSession *
qs_pane_get_session(gpointer pane)
{
  QsPanePrivate *priv = qs_pane_get_instance_private(QS_PANE(pane));
  return priv->session;
}

const QsState *
qs_pane_get_state(gpointer pane)
{
  return &qs_pane_get_session(pane)->state;
}
