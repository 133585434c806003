#include "app/view/search.h"

/* @status: (nullable) */
typedef gboolean (*Test)(const QsNode *node, const QsNodeStatus *status, const char *word);

static gboolean
has_op(const QsNode *node, const QsNodeStatus *status, const char *word)
{
  return g_ascii_strcasecmp(node->op, word) == 0;
}

static gboolean
has_name(const QsNode *node, const QsNodeStatus *status, const char *word)
{
  return strcasestr(node->id, word) || strcasestr(node->name, word);
}

static gboolean
has_type(const QsNode *node, const QsNodeStatus *status, const char *word)
{
  const QsValue *output = qs_node_output(node, 0);
  QsDtype dtype = status ? status->stored_dtype : output ? output->type.dtype : QS_DTYPE_UNKNOWN;

  if (status && status->precision != QS_PRECISION_KEEP &&
      g_ascii_strcasecmp(qs_precision_name(status->precision), word) == 0)
    return TRUE;
  return g_ascii_strcasecmp(qs_dtype_short_name(dtype), word) == 0 ||
         g_ascii_strcasecmp(qs_dtype_name(dtype), word) == 0;
}

static gboolean
has_finding(const QsNode *node, const QsNodeStatus *status, const char *word)
{
  for (guint i = 0; status && status->findings && i < status->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(status->findings, i);

    if (strcasestr(finding->code, word) || strcasestr(finding->title, word) ||
        g_ascii_strcasecmp(qs_severity_name(finding->severity), word) == 0)
      return TRUE;
  }
  return FALSE;
}

static gboolean
matches(const QsNode *node, const QsNodeStatus *status, const char *word)
{
  static const struct {
    const char *prefix;
    Test test;
  } fields[] = {
      {"op:", has_op}, {"name:", has_name}, {"type:", has_type}, {"finding:", has_finding}};

  for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
    if (g_str_has_prefix(word, fields[i].prefix))
      return fields[i].test(node, status, word + strlen(fields[i].prefix));
  return strcasestr(node->op, word) || has_name(node, status, word) || has_type(node, status, word);
}

GArray *
qs_search_nodes(const QsGraph *graph, const QsInspection *inspection, const char *query)
{
  g_auto(GStrv) words = g_strsplit(query, " ", -1);
  GArray *found = g_array_new(FALSE, FALSE, sizeof(QsHandle));

  QS_FOR_EACH_NODE (node, graph) {
    char **word = words;

    while (*word &&
           (!**word || matches(node, inspection ? &inspection->nodes[node->handle] : NULL, *word)))
      word++;
    if (!*word)
      g_array_append_val(found, node->handle);
  }
  return found;
}
