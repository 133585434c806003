#include "core/passes/decline.h"

struct QsDeclineLog {
  GHashTable *declines; /* source node handle to QsDecline */
  GHashTable *kept;     /* value handle to QsKeptReason */
  GArray *oversights;
};

static void
free_decline(gpointer data)
{
  QsDecline *decline = data;

  g_array_unref(decline->culprits);
  g_free(decline);
}

QsDeclineLog *
qs_decline_log_new(void)
{
  QsDeclineLog *log = g_new(QsDeclineLog, 1);

  log->declines = g_hash_table_new_full(NULL, NULL, NULL, free_decline);
  log->kept = g_hash_table_new(NULL, NULL);
  log->oversights = g_array_new(FALSE, FALSE, sizeof(QsOversight));
  return log;
}

void
qs_decline_log_free(QsDeclineLog *log)
{
  g_hash_table_unref(log->declines);
  g_hash_table_unref(log->kept);
  g_array_unref(log->oversights);
  g_free(log);
}

void
qs_decline_log_add(QsDeclineLog *log, const QsNode *node, const QsDecline *decline)
{
  /* A node without an id is a piece that a pass made, and its troubles are not the user's. */
  for (guint i = 0; log && node->id && i < node->origins->len; i++) {
    g_array_ref(decline->culprits);
    g_hash_table_insert(log->declines, GUINT_TO_POINTER(g_array_index(node->origins, QsHandle, i)),
                        g_memdup2(decline, sizeof *decline));
  }
}

const QsDecline *
qs_decline_log_find(const QsDeclineLog *log, QsHandle source_node)
{
  return g_hash_table_lookup(log->declines, GUINT_TO_POINTER(source_node));
}

void
qs_decline_log_keep_int8(QsDeclineLog *log, const QsValue *value, QsKeptReason reason)
{
  if (log)
    g_hash_table_insert(log->kept, GUINT_TO_POINTER(value->handle), GUINT_TO_POINTER(reason));
}

QsKeptReason
qs_decline_log_why_int8(const QsDeclineLog *log, const QsValue *value)
{
  return GPOINTER_TO_UINT(g_hash_table_lookup(log->kept, GUINT_TO_POINTER(value->handle)));
}

void
qs_decline_log_add_oversight(QsDeclineLog *log, QsOversightKind kind, const QsNode *node,
                             const QsValue *culprit)
{
  if (log)
    g_array_append_vals(log->oversights,
                        &(QsOversight){kind, qs_node_main_origin(node), culprit->handle}, 1);
}

const GArray *
qs_decline_log_oversights(const QsDeclineLog *log)
{
  return log->oversights;
}
