#include "app/ui/model/history.h"

struct QsHistory {
  GPtrArray *configs;
  guint position;
  QsConfig *saved;
};

QsHistory *
qs_history_new(QsConfig *config)
{
  QsHistory *history = g_new0(QsHistory, 1);

  history->configs = g_ptr_array_new_with_free_func((GDestroyNotify)qs_config_unref);
  history->saved = config;
  g_ptr_array_add(history->configs, qs_config_ref(history->saved));
  return history;
}

void
qs_history_free(QsHistory *history)
{
  g_ptr_array_unref(history->configs);
  qs_config_unref(history->saved);
  g_free(history);
}

const QsConfig *
qs_history_current(const QsHistory *history)
{
  return g_ptr_array_index(history->configs, history->position);
}

void
qs_history_push(QsHistory *history, QsConfig *config)
{
  g_ptr_array_set_size(history->configs, (int)++history->position);
  g_ptr_array_add(history->configs, config);
}

void
qs_history_amend(QsHistory *history, QsConfig *config)
{
  qs_config_unref(history->configs->pdata[history->position]);
  history->configs->pdata[history->position] = config;
}

gboolean
qs_history_can_move(const QsHistory *history, int steps)
{
  gint64 position = (gint64)history->position + steps;
  return position >= 0 && position < history->configs->len;
}

void
qs_history_move(QsHistory *history, int steps)
{
  g_return_if_fail(qs_history_can_move(history, steps));
  history->position += steps;
}

void
qs_history_mark_saved(QsHistory *history, const QsConfig *config)
{
  QsConfig *old = history->saved;

  history->saved = qs_config_ref(config);
  qs_config_unref(old);
}

const QsConfig *
qs_history_saved(const QsHistory *history)
{
  return history->saved;
}

gboolean
qs_history_is_edited(const QsHistory *history)
{
  return !qs_config_equal(history->saved, qs_history_current(history));
}
