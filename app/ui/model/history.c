#include "app/ui/model/history.h"

struct QsHistory {
  GPtrArray *revisions;
  guint position;
  QsRevision *saved;
};

QsRevision *
qs_revision_new(QsConfig *config)
{
  return g_atomic_rc_box_dup(sizeof(QsRevision), &(QsRevision){config});
}

QsRevision *
qs_revision_ref(QsRevision *revision)
{
  return g_atomic_rc_box_acquire(revision);
}

static void
clear_revision(gpointer revision)
{
  qs_config_unref(((QsRevision *)revision)->config);
}

void
qs_revision_unref(QsRevision *revision)
{
  g_atomic_rc_box_release_full(revision, clear_revision);
}

QsHistory *
qs_history_new(QsConfig *config)
{
  QsHistory *history = g_new0(QsHistory, 1);

  history->revisions = g_ptr_array_new_with_free_func((GDestroyNotify)qs_revision_unref);
  history->saved = qs_revision_new(config);
  g_ptr_array_add(history->revisions, qs_revision_ref(history->saved));
  return history;
}

void
qs_history_free(QsHistory *history)
{
  g_ptr_array_unref(history->revisions);
  qs_revision_unref(history->saved);
  g_free(history);
}

QsRevision *
qs_history_current(const QsHistory *history)
{
  return g_ptr_array_index(history->revisions, history->position);
}

void
qs_history_push(QsHistory *history, QsConfig *config)
{
  g_ptr_array_set_size(history->revisions, (int)++history->position);
  g_ptr_array_add(history->revisions, qs_revision_new(config));
}

void
qs_history_amend(QsHistory *history, QsConfig *config)
{
  qs_revision_unref(history->revisions->pdata[history->position]);
  history->revisions->pdata[history->position] = qs_revision_new(config);
}

gboolean
qs_history_can_move(const QsHistory *history, int steps)
{
  gint64 position = (gint64)history->position + steps;
  return position >= 0 && position < history->revisions->len;
}

void
qs_history_move(QsHistory *history, int steps)
{
  g_return_if_fail(qs_history_can_move(history, steps));
  history->position += steps;
}

void
qs_history_mark_saved(QsHistory *history, QsRevision *revision)
{
  qs_revision_ref(revision);
  qs_revision_unref(history->saved);
  history->saved = revision;
}

const QsConfig *
qs_history_saved(const QsHistory *history)
{
  return history->saved->config;
}

gboolean
qs_history_is_edited(const QsHistory *history)
{
  return !qs_config_equal(history->saved->config, qs_history_current(history)->config);
}
