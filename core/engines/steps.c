#include "core/engines/steps.h"

#include "core/formats/ort-profile.h"
#include "core/graph/ops.h"
#include "core/graph/text.h"

QsGraph *
qs_graph_dup_tagged(const QsGraph *graph)
{
  QsGraph *copy = qs_graph_copy(graph);

  QS_FOR_EACH_NODE (node, copy) {
    g_autofree char *tag = g_strdup_printf("@%u@", node->handle);
    /* A node does not own its name. */
    node->name = (char *)g_intern_string(tag);
    for (guint i = 0; i < node->outputs->len; i++) {
      QsValue *output = qs_node_output(node, i);
      if (!output || qs_value_escapes(output))
        continue;

      g_autofree char *suffix = g_strdup_printf("o%u", i);
      QsValue *tagged = qs_graph_add_unique_value(copy, node->name, suffix);
      tagged->type = output->type;
      tagged->declared = output->declared;
      tagged->origin = output->origin;
      tagged->info_extra = output->info_extra ? g_bytes_ref(output->info_extra) : NULL;
      qs_node_set_output(node, i, tagged);
      qs_value_replace_uses(output, tagged);
    }
  }
  return copy;
}

static QsHandle
find_tag(const QsGraph *tagged, const char *name)
{
  for (const char *at = strchr(name, '@'); at; at = strchr(at + 1, '@')) {
    char *end = NULL;
    guint64 handle = g_ascii_isdigit(at[1]) ? g_ascii_strtoull(at + 1, &end, 10) : 0;
    if (end && *end == '@' && handle < tagged->nodes->len)
      return (QsHandle)handle;
  }

  /* An output of the graph keeps its name. */
  const QsValue *value = qs_graph_find_value(tagged, name);
  return value && value->producer ? value->producer->handle : QS_NO_HANDLE;
}

static const char *
intern_printable(const char *text)
{
  g_autofree char *printable = qs_text_printable(text);

  return g_intern_string(printable);
}

static gboolean
has_flag(const char *op, QsOpFlags flag)
{
  const QsOpInfo *info = qs_op_lookup(QS_DOMAIN_ONNX, op);

  info = info ? info : qs_op_lookup(QS_DOMAIN_MICROSOFT, op);
  return info && (info->flags & flag);
}

static QsEngineStep
make_step(const QsGraph *tagged, const QsOrtNodeTimes *row, guint n_runs)
{
  guint count = MIN(row->run_ms->len, MAX(n_runs, 1));
  g_autofree double *run_ms = g_memdup2(
      &g_array_index(row->run_ms, double, row->run_ms->len - count), count * sizeof(double));
  QsEngineStep step = {
      .op = intern_printable(row->op),
      .kernel = intern_printable(row->kernel),
      .node = find_tag(tagged, row->name),
      .changes_layout = g_str_has_prefix(row->op, "Reorder"),
      .converts = has_flag(row->op, QS_OP_CONVERTS) || g_str_equal(row->op, "Convert") ||
                  g_str_equal(row->op, "FakeQuantize"),
      .time = qs_summarize(run_ms, count),
  };

  step.is_integer = !step.converts && !step.changes_layout &&
                    (has_flag(row->op, QS_OP_INTEGER) || g_str_has_prefix(row->op, "QLinear") ||
                     g_str_has_suffix(row->kernel, "_i8") || g_str_has_suffix(row->kernel, "_u8") ||
                     g_str_has_suffix(row->kernel, "_I8"));
  step.least_ms = run_ms[0];
  return step;
}

GArray *
qs_steps_from_rows(const QsGraph *tagged, const GPtrArray *rows, guint n_runs, GBytes *optimized)
{
  GArray *steps = g_array_new(FALSE, FALSE, sizeof(QsEngineStep));

  for (guint i = 0; i < rows->len; i++) {
    QsEngineStep step = make_step(tagged, g_ptr_array_index(rows, i), n_runs);
    g_array_append_val(steps, step);
  }
  return steps;
}
