#include "core/analysis/profile/profile-files.h"

#include "core/formats/atomic-file.h"
#include "core/formats/quoting.h"

#include <math.h>

static gboolean
save_text(const GString *text, const char *path, GError **error)
{
  g_autoptr(QsAtomicFile) file = qs_atomic_file_new(path, error);

  return file && qs_atomic_file_write(file, text->str, text->len, error) &&
         qs_atomic_file_commit(file, error);
}

static void
append_member(GString *out, const char *key, double number)
{
  if (!isfinite(number))
    return;
  g_string_append_printf(out, ", \"%s\": ", key);
  qs_append_number(out, number);
}

static void
append_step(GString *out, const QsGraph *graph, guint track, const QsStepProfile *step,
            gint64 start_ns, gint64 length_ns)
{
  g_string_append_printf(
      out, ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %u, \"cat\": \"%s\", \"name\": ", track,
      qs_work_kind_name(step->work));
  qs_append_json_string(out, step->op);
  append_member(out, "ts", (double)start_ns / 1e3);
  append_member(out, "dur", (double)length_ns / 1e3);
  g_string_append(out, ", \"args\": {\"kernel\": ");
  qs_append_json_string(out, step->kernel);
  append_member(out, "spread_ms", step->spread_ms);
  append_member(out, "macs", (double)step->macs);
  append_member(out, "bytes", (double)step->bytes);
  append_member(out, "peak_share", step->peak_share);
  g_string_append(out, ", \"nodes\": [");
  for (guint i = 0; i < step->nodes->len; i++) {
    g_string_append(out, i > 0 ? ", " : "");
    qs_append_json_string(out, qs_graph_node(graph, g_array_index(step->nodes, QsHandle, i))->id);
  }
  g_string_append(out, "]}}");
}

gboolean
qs_profile_save_trace(const QsProfile *profile, const char *path, GError **error)
{
  g_autoptr(GString) out =
      g_string_new("{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n"
                   "{\"ph\": \"M\", \"pid\": 1, \"name\": \"process_name\", \"args\": {\"name\": ");
  g_autofree char *model = g_path_get_basename(profile->model->path);

  qs_append_json_string(out, model);
  g_string_append(out, "}}");
  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++) {
    const GArray *steps = profile->runs[kind].steps;
    gint64 start_ns = 0;
    g_string_append_printf(out,
                           ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %u, \"name\": \"thread_name\", "
                           "\"args\": {\"name\": \"%s\"}}",
                           kind + 1, qs_run_kind_name(kind));
    /* Viewers drop a step that overlaps the next after their rounding, so a nanosecond parts them.
     */
    for (guint i = 0; i < steps->len; i++) {
      const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);
      gint64 length_ns = llround(step->latency_ms * 1e6);
      append_step(out, profile->model->graph, kind + 1, step, start_ns, length_ns);
      start_ns += length_ns + 1;
    }
  }
  g_string_append(out, "\n]}\n");
  return save_text(out, path, error);
}

static const char *
precision_text(QsPrecision precision)
{
  return precision == QS_PRECISION_KEEP ? "" : qs_precision_name(precision);
}

static void
append_row(GString *out, const QsNode *node, const QsNodeProfile *measured,
           const QsImportedProfile *imported)
{
  const QsNode *measured_at = qs_graph_node(node->graph, measured->measured_at);
  const char *texts[] = {
      node->id,
      node->name,
      node->op,
      precision_text(measured->precision),
      precision_text(measured->ran),
      measured_at ? measured_at->id : "",
  };
  const double numbers[] = {
      measured->latency_ms[QS_RUN_TARGET],
      measured->spread_ms[QS_RUN_TARGET],
      measured->qdq_ms[QS_RUN_TARGET],
      measured->latency_ms[QS_RUN_UNFUSED],
      measured->latency_ms[QS_RUN_BUILTIN],
      measured->sqnr_db,
      measured->local_sqnr_db,
      imported ? imported->node_ms[node->handle] : NAN,
  };

  for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
    g_string_append(out, i > 0 ? "," : "");
    qs_append_csv_text(out, texts[i]);
  }
  for (guint i = 0; i < G_N_ELEMENTS(numbers) - !imported; i++) {
    g_string_append_c(out, ',');
    qs_append_number(out, numbers[i]);
  }
  g_string_append(out, "\r\n");
}

gboolean
qs_profile_save_csv(const QsProfile *profile, const QsImportedProfile *imported, const char *path,
                    GError **error)
{
  g_autoptr(GString) out =
      g_string_new("id,name,op,precision,ran,measured_at,latency_ms,spread_ms,qdq_ms,"
                   "unfused_latency_ms,builtin_latency_ms,sqnr_db,local_sqnr_db");

  g_string_append(out, imported ? ",ort_latency_ms\r\n" : "\r\n");
  QS_FOR_EACH_NODE (node, profile->model->graph)
    append_row(out, node, &profile->nodes[node->handle], imported);
  return save_text(out, path, error);
}
