#include "core/graph/memo.h"

#define MAX_BYTES ((gsize)1 << 30)

typedef struct {
  QsTensor *subject; /* held, so that no other tensor gets its address */
  GPtrArray *tensors;
} Entry;

struct QsMemo {
  GMutex mutex;
  GHashTable *entries; /* GBytes to Entry */
  gsize n_bytes;
};

static void
free_entry(gpointer data)
{
  Entry *entry = data;

  qs_tensor_unref(entry->subject);
  g_ptr_array_unref(entry->tensors);
  g_free(entry);
}

QsMemo *
qs_memo_new(void)
{
  QsMemo *memo = g_new0(QsMemo, 1);

  g_mutex_init(&memo->mutex);
  memo->entries =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_entry);
  return memo;
}

void
qs_memo_free(QsMemo *memo)
{
  g_hash_table_unref(memo->entries);
  g_mutex_clear(&memo->mutex);
  g_free(memo);
}

static GBytes *
make_key(const QsTensor *subject, const GString *recipe)
{
  GString *key = g_string_new_len((const char *)&subject, sizeof subject);

  return g_string_free_to_bytes(g_string_append_len(key, recipe->str, (gssize)recipe->len));
}

GPtrArray *
qs_memo_find(QsMemo *memo, QsTensor *subject, const GString *recipe)
{
  if (!memo)
    return NULL;

  g_autoptr(GBytes) key = make_key(subject, recipe);
  g_mutex_lock(&memo->mutex);
  const Entry *entry = g_hash_table_lookup(memo->entries, key);
  GPtrArray *tensors = entry ? g_ptr_array_ref(entry->tensors) : NULL;
  g_mutex_unlock(&memo->mutex);
  return tensors;
}

void
qs_memo_add(QsMemo *memo, QsTensor *subject, const GString *recipe, GPtrArray *tensors)
{
  if (!memo)
    return;

  Entry entry = {subject ? qs_tensor_ref(subject) : NULL, g_ptr_array_ref(tensors)};
  gsize n_bytes = recipe->len;
  for (guint i = 0; i < tensors->len; i++) {
    const QsTensor *tensor = g_ptr_array_index(tensors, i);
    n_bytes += tensor ? tensor->n_bytes : 0;
  }

  g_mutex_lock(&memo->mutex);
  if (memo->n_bytes + n_bytes > MAX_BYTES) {
    g_hash_table_remove_all(memo->entries);
    memo->n_bytes = 0;
  }
  memo->n_bytes += n_bytes;
  g_hash_table_replace(memo->entries, make_key(subject, recipe), g_memdup2(&entry, sizeof entry));
  g_mutex_unlock(&memo->mutex);
}
