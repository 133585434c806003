#include "core/engines/child.h"

#include "core/engines/engine-private.h"
#include "core/engines/steps.h"
#include "core/formats/onnx/onnx-encode.h"
#include "core/formats/ort-profile.h"
#include "core/graph/text.h"

#include <glib/gi18n-lib.h>

/* Smaller pieces of a model are sent together. */
#define PART_BYTES (1 << 18)

typedef struct {
  QsEngine engine;
  QsLink *link;
  GByteArray *opening; /* the request that opens the runtime */
  const char *title;   /* interned */
  guint64 n_sessions;
  GPtrArray *feeds; /* (nullable): those that the process has */
  gboolean is_owed; /* the outputs of a run are still to be read */
} Engine;

typedef struct {
  QsEngineSession session;
  guint64 id;
  guint n_starts; /* of the link, when it was loaded */
  guint n_outputs;
  QsGraph *tagged; /* (nullable) */
} Session;

static void
free_engine(QsEngine *base)
{
  Engine *engine = (Engine *)base;

  qs_link_free(engine->link);
  g_byte_array_unref(engine->opening);
  g_clear_pointer(&engine->feeds, g_ptr_array_unref);
  g_free(engine);
}

static gboolean
open_runtime(Engine *engine, const QsJob *job, GError **error)
{
  QsLink *link = engine->link;
  g_auto(QsFrame) answer = {0};

  g_clear_pointer(&engine->feeds, g_ptr_array_unref);
  engine->is_owed = FALSE;
  if (!link->process && !qs_link_start(link, job, error))
    return FALSE;
  link->phase = QS_PHASE_OPENING;
  link->subject = engine->engine.info.library;
  if (!qs_link_send(link, QS_FRAME_OPEN, engine->opening, job, error) ||
      !qs_link_receive(link, &answer, 0, 0, job, error)) {
    qs_link_stop(link);
    return FALSE;
  }
  engine->engine.info.version = qs_frame_take_name(&answer);
  return qs_link_check(link, &answer, error);
}

/* A caller that fails between the halves of a run never asks for its outputs. */
static gboolean
enter_phase(Engine *engine, QsLinkPhase phase, const QsJob *job, GError **error)
{
  g_autoptr(GError) cause = NULL;
  g_auto(QsFrame) unwanted = {0};

  engine->link->subject = engine->title;
  if (engine->is_owed)
    qs_link_receive(engine->link, &unwanted, QS_MAX_TENSOR_BYTES, 0, job, &cause);
  engine->is_owed = FALSE;
  engine->link->phase = phase;
  if (!engine->link->process)
    g_propagate_error(error, g_steal_pointer(&cause));
  return engine->link->process != NULL;
}

typedef struct {
  QsLink *link;
  QsFrameType type;
  GByteArray *unsent;
  const QsJob *job;
} Upload;

static gboolean
flush(Upload *upload, GError **error)
{
  gboolean is_sent = upload->unsent->len == 0 ||
                     qs_link_send(upload->link, upload->type, upload->unsent, upload->job, error);

  g_byte_array_set_size(upload->unsent, 0);
  return is_sent;
}

static gboolean
upload_piece(gpointer sink, const void *data, gsize size, GError **error)
{
  Upload *upload = sink;

  if (size >= PART_BYTES)
    return flush(upload, error) &&
           qs_link_begin(upload->link, upload->type, size, upload->job, error) &&
           qs_link_write(upload->link, data, size, upload->job, error);
  g_byte_array_append(upload->unsent, data, (guint)size);
  return upload->unsent->len < PART_BYTES || flush(upload, error);
}

static gboolean
upload_model(QsLink *link, const QsModel *model, const QsGraph *graph, const QsJob *job,
             GError **error)
{
  g_autoptr(QsEncodedModel) encoded = qs_onnx_encode_files(model, graph, QS_WEIGHTS_FILE, error);
  g_autoptr(GByteArray) unsent = g_byte_array_new();
  Upload main = {link, QS_FRAME_MODEL_PART, unsent, job};
  Upload weights = {link, QS_FRAME_WEIGHTS_PART, unsent, job};

  return encoded && qs_link_begin(link, QS_FRAME_NEW_MODEL, 0, job, error) &&
         qs_encoded_model_stream(encoded, upload_piece, &main, error) && flush(&main, error) &&
         qs_encoded_model_stream_weights(encoded, upload_piece, &weights, error) &&
         flush(&weights, error);
}

static void
add_switches(GByteArray *fields, const Engine *engine)
{
  const QsTargetChoice *choice = &engine->engine.target;
  const QsTarget *target = choice->target;
  g_autoptr(GPtrArray) switches = g_ptr_array_new();

  if (g_strcmp0(target->engine, engine->engine.info.kind->name) == 0) {
    /* The options that spare a CPU are its features, which nobody can switch on. */
    for (guint i = 0; target->options && target->options[i]; i++)
      if (choice->options & ~target->sparing_options & 1u << i)
        g_ptr_array_add(switches, (gpointer)target->options[i]);
    /* On Arm this is the default, and with it other CPUs fuse the same groups. */
    if (target->is_arm)
      g_ptr_array_add(switches, (gpointer) "qdqisint8allowed");
  }
  qs_fields_add_texts(fields, switches);
}

static void
add_names(GByteArray *fields, const GPtrArray *values)
{
  qs_fields_add_number(fields, values->len);
  for (guint i = 0; i < values->len; i++)
    qs_fields_add_text(fields, ((QsValue *)g_ptr_array_index(values, i))->name);
}

static QsEngineSession *
load(QsEngine *base, const QsModel *model, const QsGraph *graph, guint n_threads, QsLoadFlags flags,
     const QsJob *job, GError **error)
{
  Engine *engine = (Engine *)base;
  QsLink *link = engine->link;
  g_autoptr(QsGraph) tagged = flags & QS_LOAD_FOR_STEPS ? qs_graph_dup_tagged(graph) : NULL;
  g_autoptr(GPtrArray) inputs = qs_graph_list_feeds(graph);
  g_autoptr(GByteArray) fields = g_byte_array_new();
  g_auto(QsFrame) answer = {0};

  qs_fields_add_number(fields, ++engine->n_sessions);
  qs_fields_add_number(fields, n_threads);
  qs_fields_add_number(fields, tagged != NULL);
  add_switches(fields, engine);
  add_names(fields, inputs);
  add_names(fields, graph->outputs);
  if ((!link->process && !open_runtime(engine, job, error)) ||
      !enter_phase(engine, QS_PHASE_LOADING, job, error) ||
      !upload_model(link, model, tagged ? tagged : graph, job, error) ||
      !qs_link_send(link, QS_FRAME_LOAD, fields, job, error) ||
      !qs_link_receive(link, &answer, 0, 0, job, error) || !qs_link_check(link, &answer, error))
    return NULL;

  Session session = {
      {base}, engine->n_sessions, link->n_starts, graph->outputs->len, g_steal_pointer(&tagged)};
  return g_memdup2(&session, sizeof session);
}

static Engine *
engine_of(const Session *session)
{
  return (Engine *)session->session.engine;
}

static gboolean
is_alive(const Session *session)
{
  const QsLink *link = engine_of(session)->link;

  return link->process && link->n_starts == session->n_starts;
}

static void
unload(QsEngineSession *base)
{
  Session *session = (Session *)base;
  g_autoptr(GByteArray) fields = g_byte_array_new();

  qs_fields_add_number(fields, session->id);
  if (is_alive(session))
    qs_link_send(engine_of(session)->link, QS_FRAME_UNLOAD, fields, NULL, NULL);
  g_clear_pointer(&session->tagged, qs_graph_free);
  g_free(session);
}

static gboolean
has_feeds(const Engine *engine, const GPtrArray *feeds)
{
  return engine->feeds && engine->feeds->len == feeds->len &&
         (feeds->len == 0 ||
          memcmp(engine->feeds->pdata, feeds->pdata, feeds->len * sizeof(gpointer)) == 0);
}

static gboolean
send_feeds(Engine *engine, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  g_autoptr(GByteArray) head = g_byte_array_new();
  g_autoptr(GPtrArray) kept = qs_tensor_list_new();
  guint64 count = feeds->len, n_bytes = 0;

  for (guint i = 0; i < feeds->len; i++) {
    QsTensor *feed = g_ptr_array_index(feeds, i);
    if (qs_dtype_bits(feed->dtype) == 0)
      return QS_FAIL(error, QS_ERROR_UNSUPPORTED, _("Only tensors of numbers can be sent to %s."),
                     engine->title);
    if (feed->n_bytes > 0 && !qs_tensor_data(feed, error))
      return FALSE;
    qs_fields_add_tensor_head(head, feed);
    n_bytes += feed->n_bytes;
    g_ptr_array_add(kept, qs_tensor_ref(feed));
  }
  if (!qs_link_begin(engine->link, QS_FRAME_FEEDS, sizeof count + head->len + n_bytes, job,
                     error) ||
      !qs_link_write(engine->link, &count, sizeof count, job, error))
    return FALSE;
  for (guint i = 0; i < feeds->len; i++) {
    const QsTensor *feed = g_ptr_array_index(feeds, i);
    qs_fields_add_tensor_head(g_byte_array_set_size(head, 0), feed);
    if (!qs_link_write(engine->link, head->data, head->len, job, error) ||
        !qs_link_write(engine->link, qs_tensor_data(feed, NULL), feed->n_bytes, job, error))
      return FALSE;
  }
  g_clear_pointer(&engine->feeds, g_ptr_array_unref);
  engine->feeds = g_steal_pointer(&kept);
  return TRUE;
}

static gboolean
check_alive(const Session *session, const QsJob *job, GError **error)
{
  return qs_job_check(job, error) &&
         (is_alive(session) ||
          QS_FAIL(error, QS_ERROR_ENGINE, _("%s has stopped since it loaded the model."),
                  engine_of(session)->title));
}

static gboolean
request_runs(Session *session, QsFrameType type, const GPtrArray *feeds, guint n_runs,
             const QsJob *job, GError **error)
{
  Engine *engine = engine_of(session);
  g_autoptr(GByteArray) fields = g_byte_array_new();

  qs_fields_add_number(fields, session->id);
  if (type != QS_FRAME_RUN)
    qs_fields_add_number(fields, n_runs);
  return check_alive(session, job, error) && enter_phase(engine, QS_PHASE_RUNNING, job, error) &&
         (has_feeds(engine, feeds) || send_feeds(engine, feeds, job, error)) &&
         qs_link_send(engine->link, type, fields, job, error);
}

static gboolean
start(QsEngineSession *base, GPtrArray *feeds, const QsJob *job, GError **error)
{
  Session *session = (Session *)base;

  if (!request_runs(session, QS_FRAME_RUN, feeds, 1, job, error))
    return FALSE;
  engine_of(session)->is_owed = TRUE;
  return TRUE;
}

static GPtrArray *
finish(QsEngineSession *base, const QsJob *job, GError **error)
{
  Session *session = (Session *)base;
  Engine *engine = engine_of(session);
  g_auto(QsFrame) answer = {0};

  if (!check_alive(session, job, error))
    return NULL;
  g_return_val_if_fail(engine->is_owed, NULL);
  engine->is_owed = FALSE;
  if (!qs_link_receive(engine->link, &answer, QS_MAX_TENSOR_BYTES, 0, job, error))
    return NULL;

  g_autoptr(GPtrArray) outputs = qs_frame_take_tensors(&answer);
  answer.is_malformed |= outputs->len != session->n_outputs;
  return qs_link_check(engine->link, &answer, error) ? g_steal_pointer(&outputs) : NULL;
}

static gboolean
time_runs(QsEngineSession *base, GPtrArray *feeds, guint n_runs, double *run_ms, const QsJob *job,
          GError **error)
{
  Session *session = (Session *)base;
  QsLink *link = engine_of(session)->link;
  g_auto(QsFrame) answer = {0};

  if (!request_runs(session, QS_FRAME_TIME, feeds, n_runs, job, error) ||
      !qs_link_receive(link, &answer, n_runs * sizeof(guint64), n_runs, job, error))
    return FALSE;
  for (guint i = 0; i < n_runs; i++)
    run_ms[i] = (double)qs_frame_take_number(&answer) / 1e6;
  return qs_link_check(link, &answer, error);
}

static GArray *
time_steps(QsEngineSession *base, GPtrArray *feeds, guint n_runs, const QsJob *job, GError **error)
{
  Session *session = (Session *)base;
  Engine *engine = engine_of(session);
  g_auto(QsFrame) answer = {0};

  g_return_val_if_fail(session->tagged, NULL);
  if (!request_runs(session, QS_FRAME_STEPS, feeds, n_runs + 1, job, error) ||
      !qs_link_receive(engine->link, &answer, QS_MAX_STEPS_BYTES, n_runs + 1, job, error))
    return NULL;

  g_autoptr(GBytes) profile = qs_frame_take_blob(&answer);
  g_autoptr(GBytes) optimized = qs_frame_take_blob(&answer);
  g_autoptr(GPtrArray) rows = qs_frame_take_rows(&answer);
  if (!qs_link_check(engine->link, &answer, error))
    return NULL;
  if (g_bytes_get_size(profile) > 0) {
    g_ptr_array_unref(rows);
    rows = qs_ort_profile_parse(profile, engine->title, job, error);
  }
  return rows ? qs_steps_from_rows(session->tagged, rows, n_runs, optimized) : NULL;
}

static const QsEngineMethods methods = {free_engine, load,      unload,    start,
                                        finish,      time_runs, time_steps};

const QsEngineKind qs_engine_ort = {"ort", "ONNX Runtime", &methods};
const QsEngineKind qs_engine_openvino = {"openvino", "OpenVINO", &methods};

static const char *
intern_printable(const char *text)
{
  g_autofree char *printable = text ? qs_text_printable(text) : NULL;

  return g_intern_string(printable);
}

/* @provider: (nullable): "NAME[:KEY=VALUE,…]" */
static gboolean
add_provider(Engine *engine, const char *provider, GError **error)
{
  g_auto(GStrv) halves = g_strsplit(provider ? provider : "", ":", 2);
  g_auto(GStrv) pairs = g_strsplit(halves[0] && halves[1] ? halves[1] : "", ",", -1);
  g_autoptr(GPtrArray) options = g_ptr_array_new();
  gboolean is_valid = !provider || (halves[0] && *halves[0]);

  for (char **pair = pairs; *pair && is_valid; pair++) {
    char *sign = strchr(*pair, '=');
    is_valid = sign && sign != *pair;
    if (is_valid) {
      *sign = '\0';
      g_ptr_array_add(options, *pair);
      g_ptr_array_add(options, sign + 1);
    }
  }
  engine->engine.info.provider = intern_printable(halves[0]);
  qs_fields_add_text(engine->opening, halves[0]);
  qs_fields_add_texts(engine->opening, options);
  return is_valid ||
         QS_FAIL(error, QS_ERROR_ENGINE,
                 _("“%s” is not a provider in the form NAME or NAME:KEY=VALUE,…"), provider);
}

QsEngine *
qs_child_engine_new(QsLink *link, const QsEngineKind *kind, const char *library,
                    const char *provider, const QsTargetChoice *target, const QsJob *job,
                    GError **error)
{
  Engine *engine = g_new0(Engine, 1);
  QsEngineInfo *info = &engine->engine.info;

  *info = (QsEngineInfo){kind, .library = intern_printable(library),
                         .via = intern_printable(link->via)};
  engine->engine.target = *target;
  engine->link = link;
  engine->opening = g_byte_array_new();
  qs_fields_add_text(engine->opening, kind->name);
  qs_fields_add_text(engine->opening, library);
  if (!add_provider(engine, provider, error) || !open_runtime(engine, job, error)) {
    free_engine(&engine->engine);
    return NULL;
  }
  info->cpu = link->cpu;
  info->machine = link->machine;

  g_autofree char *title = qs_engine_info_dup_title(info);
  engine->title = g_intern_string(title);
  return &engine->engine;
}
