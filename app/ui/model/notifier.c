#include "app/ui/model/notifier.h"

typedef struct {
  guint n_holds;
  guint pending;
  QsAlert alert;
  char *alert_text;
  QsAnswerFunc answered;
  gpointer user_data;
} QsNotifierPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(QsNotifier, qs_notifier, G_TYPE_OBJECT)

void
qs_notifier_hold(QsNotifier *self)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);

  priv->n_holds++;
}

void
qs_notifier_release(QsNotifier *self)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);
  guint all = 0;

  while (priv->n_holds == 1 && priv->pending) {
    guint changes = priv->pending;

    priv->pending = 0;
    QS_NOTIFIER_GET_CLASS(self)->follow(self, changes);
    all |= changes;
  }
  priv->n_holds--;
  if (all)
    g_signal_emit_by_name(self, "changed", all);
}

void
qs_notify(QsNotifier *self, guint changes)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);

  qs_notifier_hold(self);
  priv->pending |= changes;
  qs_notifier_release(self);
}

void
qs_notify_failure(QsNotifier *self, const char *heading, const char *message)
{
  g_signal_emit_by_name(self, "failed", heading, message);
}

void
qs_notify_success(QsNotifier *self, const char *text)
{
  g_signal_emit_by_name(self, "notice", text);
}

void
qs_notify_of_file(QsNotifier *self, const char *format, const char *path)
{
  g_autofree char *name = g_filename_display_basename(path);
  g_autoptr(GString) text = g_string_new(format);

  g_string_replace(text, "%s", name, 1);
  qs_notify_success(self, text->str);
}

void
qs_notify_note(QsNotifier *self, const char *text)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);

  if (priv->answered)
    qs_notify_success(self, text);
  else
    qs_notifier_set_alert(self, QS_ALERT_NOTE, text, NULL, NULL);
}

void
qs_notifier_set_alert(QsNotifier *self, QsAlert alert, const char *text, QsAnswerFunc answered,
                      gpointer user_data)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);

  g_free(priv->alert_text);
  priv->alert = alert;
  priv->alert_text = g_strdup(text);
  priv->answered = answered;
  priv->user_data = user_data;
  qs_notify(self, QS_CHANGE_ACTIVITY);
}

void
qs_notifier_withdraw(QsNotifier *self, QsAlert alert)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);

  if (priv->alert == alert)
    qs_notifier_set_alert(self, QS_ALERT_NONE, NULL, NULL, NULL);
}

void
qs_notifier_answer(QsNotifier *self, gboolean accepts)
{
  const QsNotifierPrivate asked = *(QsNotifierPrivate *)qs_notifier_get_instance_private(self);

  qs_notifier_hold(self);
  qs_notifier_withdraw(self, asked.alert);
  if (asked.answered)
    asked.answered(asked.user_data, accepts);
  qs_notifier_release(self);
}

QsAlert
qs_notifier_get_alert(QsNotifier *self, const char **text)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(self);

  *text = priv->alert_text;
  return priv->alert;
}

static void
qs_notifier_finalize(GObject *object)
{
  QsNotifierPrivate *priv = qs_notifier_get_instance_private(QS_NOTIFIER(object));

  g_free(priv->alert_text);
  G_OBJECT_CLASS(qs_notifier_parent_class)->finalize(object);
}

static void
qs_notifier_class_init(QsNotifierClass *klass)
{
  static const struct {
    const char *name;
    guint n_parameters;
    GType type; /* of each */
  } signals[] = {{"changed", 1, G_TYPE_UINT},
                 {"failed", 2, G_TYPE_STRING},
                 {"notice", 1, G_TYPE_STRING},
                 {"previewed", 1, G_TYPE_POINTER},
                 {"saved"}};

  G_OBJECT_CLASS(klass)->finalize = qs_notifier_finalize;
  for (gsize i = 0; i < G_N_ELEMENTS(signals); i++)
    g_signal_new(signals[i].name, QS_TYPE_NOTIFIER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                 G_TYPE_NONE, signals[i].n_parameters, signals[i].type, signals[i].type);
}

static void
qs_notifier_init(QsNotifier *self)
{
}
