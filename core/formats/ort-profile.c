/* The file is one array of events, and grows with every run. So it is cut into events here, and
 * each is parsed alone; which also bounds the parser's recursion. */
#include "core/formats/ort-profile.h"

#include "core/formats/source-file.h"
#include "core/graph/bounds.h"

#include <glib/gi18n-lib.h>
#include <json-glib/json-glib.h>
#include <math.h>

#define NODE_SUFFIX "_kernel_time"
#define CHUNK_BYTES 65536

typedef struct {
  QsOrtNodeTimes times;
  guint last_run;
} Node;

typedef struct {
  GPtrArray *nodes;
  GHashTable *nodes_by_name;
  guint run; /* the current one, from 1 */
  guint n_runs;

  GString *event;
  guint depth;
  gboolean started, in_string, escaped;
} Reader;

static void
free_node(gpointer data)
{
  QsOrtNodeTimes *times = data;

  g_free(times->name);
  g_free(times->op);
  g_array_unref(times->run_ms);
  g_free(times);
}

static const char *
get_text(JsonObject *object, const char *key)
{
  JsonNode *member = json_object_get_member(object, key);

  return member && json_node_get_value_type(member) == G_TYPE_STRING ? json_node_get_string(member)
                                                                     : "";
}

/* A node in a loop's body has several events in one run. */
static void
add_time(Reader *reader, const char *name, const char *op, double milliseconds)
{
  Node *node = g_hash_table_lookup(reader->nodes_by_name, name);

  if (!node) {
    node = g_new0(Node, 1);
    node->times =
        (QsOrtNodeTimes){g_strdup(name), g_strdup(op), g_array_new(FALSE, TRUE, sizeof(double))};
    g_ptr_array_add(reader->nodes, node);
    g_hash_table_insert(reader->nodes_by_name, node->times.name, node);
  }

  GArray *run_ms = node->times.run_ms;
  if (node->last_run != reader->run)
    g_array_set_size(run_ms, run_ms->len + 1);
  g_array_index(run_ms, double, run_ms->len - 1) += milliseconds;
  reader->n_runs = node->last_run = reader->run;
}

static gboolean
take_event(Reader *reader)
{
  g_autoptr(JsonNode) root = json_from_string(reader->event->str, NULL);

  if (!root || !JSON_NODE_HOLDS_OBJECT(root))
    return FALSE;

  JsonObject *event = json_node_get_object(root);
  const char *name = get_text(event, "name");
  JsonNode *duration = json_object_get_member(event, "dur");
  JsonNode *args = json_object_get_member(event, "args");
  double microseconds =
      duration && JSON_NODE_HOLDS_VALUE(duration) ? json_node_get_double(duration) : NAN;

  if (g_str_equal(name, "model_run") && reader->n_runs == reader->run)
    reader->run++;
  if (g_str_has_suffix(name, NODE_SUFFIX) && isfinite(microseconds) && microseconds >= 0 && args &&
      JSON_NODE_HOLDS_OBJECT(args)) {
    g_autofree char *node_name = g_strndup(name, strlen(name) - strlen(NODE_SUFFIX));
    add_time(reader, node_name, get_text(json_node_get_object(args), "op_name"),
             microseconds / 1e3);
  }
  return TRUE;
}

static gboolean
take_byte(Reader *reader, char byte)
{
  if (reader->depth == 0 && byte != '{') {
    reader->started |= byte == '[';
    return byte != 0 && strchr("[], \t\r\n\xef\xbb\xbf", byte);
  }
  g_string_append_c(reader->event, byte);
  if (!reader->started || reader->event->len > QS_MAX_EVENT_BYTES)
    return FALSE;

  if (reader->in_string) {
    reader->in_string = reader->escaped || byte != '"';
    reader->escaped = !reader->escaped && byte == '\\';
  } else if (byte == '"') {
    reader->in_string = TRUE;
  } else if (byte == '{' || byte == '[') {
    return ++reader->depth <= QS_MAX_EVENT_DEPTH;
  } else if ((byte == '}' || byte == ']') && --reader->depth == 0) {
    gboolean taken = take_event(reader);
    g_string_truncate(reader->event, 0);
    return taken;
  }
  return TRUE;
}

static gboolean
fail_at(const Reader *reader, const char *path, guint64 offset, GError **error)
{
  g_autofree char *place = g_strdup_printf("%" G_GUINT64_FORMAT, offset);
  g_autofree char *too_large = qs_describe_excess(QS_MAX_EVENT_BYTES);

  if (reader->depth > QS_MAX_EVENT_DEPTH)
    return QS_FAIL(error, QS_ERROR_FILE, _("%s: the event at byte %s has more than %d levels"),
                   path, place, QS_MAX_EVENT_DEPTH);
  if (reader->event->len > QS_MAX_EVENT_BYTES)
    return QS_FAIL(error, QS_ERROR_FILE, _("%s: the event at byte %s is %s"), path, place,
                   too_large);
  return QS_FAIL(error, QS_ERROR_FILE,
                 _("%s is not a profile from ONNX Runtime: its list of events breaks at byte %s"),
                 path, place);
}

static gboolean
read_events(Reader *reader, const QsSourceFile *file, const QsJob *job, GError **error)
{
  g_autofree char *chunk = g_malloc(CHUNK_BYTES);
  guint64 size = qs_source_file_size(file);

  for (guint64 offset = 0; offset < size; offset += CHUNK_BYTES) {
    gsize length = (gsize)MIN(CHUNK_BYTES, size - offset);
    if (!qs_job_check(job, error) || !qs_source_file_read(file, offset, chunk, length, error))
      return FALSE;
    for (gsize i = 0; i < length; i++) {
      if (!take_byte(reader, chunk[i]))
        return fail_at(reader, qs_source_file_path(file), offset + i, error);
    }
  }
  return TRUE;
}

GPtrArray *
qs_ort_profile_read(const char *path, guint *n_runs, const QsJob *job, GError **error)
{
  g_autoptr(QsSourceFile) file = qs_source_file_open(path, error);
  g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(free_node);
  g_autoptr(GHashTable) nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GString) event = g_string_new(NULL);
  Reader reader = {nodes, nodes_by_name, .run = 1, .event = event};

  if (!file || !read_events(&reader, file, job, error))
    return NULL;
  if (nodes->len == 0)
    return QS_FAIL_NULL(
        error, QS_ERROR_FILE,
        _("%s holds no times of nodes. Run the session at least once before end_profiling()"),
        path);
  *n_runs = reader.n_runs;
  return g_steal_pointer(&nodes);
}
