/* ONNX Runtime. */
#include "system.h"

#include "ort-provider.h"

#include <dlfcn.h>
#include <inttypes.h>

#define LOG_ERRORS 3
#define ARENA_ALLOCATOR 1
#define DEFAULT_MEMORY 0
#define OPTIMIZED_WEIGHTS_FILE "optimized.data"

typedef struct {
  void *session;
  void **inputs, **outputs;
  char *graph_file; /* its optimized graph, if that was asked for */
} State;

static void *cpu_memory, *allocator;

static bool
open_ort(void *library, const char *path, const Provider *provider)
{
  const OrtBase *(*get_base)(void) = (const OrtBase *(*)(void))dlsym(library, "OrtGetApiBase");
  const OrtBase *base = get_base ? get_base() : NULL;
  void *options = NULL;
  char *end = NULL;

  if (!base)
    return fail(QS_FAILURE_REFUSED, "it has no function OrtGetApiBase");

  const char *version = base->get_version();
  long major = strtol(version, &end, 10), minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
  ort.takes_plugins = major > 1 || minor >= ORT_PLUGIN_VERSION;
  ort.table = base->get_api(ort.takes_plugins ? ORT_PLUGIN_VERSION : ORT_BASIC_VERSION);
  if (!ort.table)
    return fail(QS_FAILURE_REFUSED, "its version is %s, and 1.19 or later is needed", version);
  wire_put_text(version);
  if (!ort_check(OrtCreateEnv(LOG_ERRORS, "quantscope", &ort.environment)) ||
      !ort_check(OrtDisableTelemetryEvents(ort.environment)) ||
      !ort_check(OrtCreateCpuMemoryInfo(ARENA_ALLOCATOR, DEFAULT_MEMORY, &cpu_memory)) ||
      !ort_check(OrtGetDefaultAllocator(&allocator)) || !ort_provider_open(provider, path) ||
      !ort_check(OrtCreateSessionOptions(&options)))
    return false;

  /* A provider that cannot start should not look like a fault of the first model. */
  bool is_usable = ort_provider_add(options);
  OrtReleaseSessionOptions(options);
  return is_usable;
}

static bool
set_switches(void *options, const Texts *switches)
{
  bool is_set = true;

  for (size_t i = 0; i < switches->count && is_set; i++) {
    char *key = format_text("session.%s", switches->texts[i]);
    is_set = ort_check(OrtAddSessionConfigEntry(options, key, "1"));
    free(key);
  }
  return is_set;
}

/* Only the graph's shape is wanted, so its weights go to a file that is never read. */
static bool
ask_for_graph(void *options, const char *file)
{
  return ort_check(OrtSetOptimizedModelFilePath(options, file)) &&
         ort_check(OrtAddSessionConfigEntry(
             options, "session.optimized_model_external_initializers_file_name",
             OPTIMIZED_WEIGHTS_FILE));
}

static bool
create_session(const Session *session, State *state, bool saves_graph)
{
  char *prefix = format_text("profile-%" PRIu64, session->id);
  void *options = NULL;
  bool is_created =
      ort_check(OrtCreateSessionOptions(&options)) &&
      ort_check(OrtSetIntraOpNumThreads(options, session->n_threads)) &&
      set_switches(options, &session->switches) && ort_provider_add(options) &&
      (!session->is_for_steps || ort_check(OrtEnableProfiling(options, prefix))) &&
      (!saves_graph || ask_for_graph(options, state->graph_file)) &&
      ort_check(OrtCreateSession(ort.environment, MODEL_FILE, options, &state->session));

  if (options)
    OrtReleaseSessionOptions(options);
  unlink(OPTIMIZED_WEIGHTS_FILE);
  if (!is_created && saves_graph)
    unlink(state->graph_file);
  free(prefix);
  return is_created;
}

static bool
load(Session *session)
{
  State *state = session->state = allocate(1, sizeof *state);

  state->inputs = allocate(session->inputs.count, sizeof(void *));
  state->outputs = allocate(session->outputs.count, sizeof(void *));
  state->graph_file = format_text("optimized-%" PRIu64 ".onnx", session->id);
  /* It cannot save every graph that it can run, and none that a provider has compiled. */
  return (session->is_for_steps && !ort_provider_is_chosen() &&
          create_session(session, state, true)) ||
         create_session(session, state, false);
}

static void
release_values(void **values, size_t count)
{
  for (size_t i = 0; i < count; i++) {
    if (values[i])
      OrtReleaseValue(values[i]);
    values[i] = NULL;
  }
}

static void
unload(Session *session)
{
  State *state = session->state;

  release_values(state->inputs, session->inputs.count);
  release_values(state->outputs, session->outputs.count);
  if (state->session)
    OrtReleaseSession(state->session);
  unlink(state->graph_file);
  free(state->graph_file);
  free(state->inputs);
  free(state->outputs);
  free(state);
}

static bool
prepare(Session *session, const Tensor *feeds)
{
  State *state = session->state;

  release_values(state->inputs, session->inputs.count);
  release_values(state->outputs, session->outputs.count);
  for (size_t i = 0; i < session->inputs.count; i++)
    if (!ort_check(OrtCreateTensorWithData(cpu_memory, feeds[i].data, feeds[i].n_bytes,
                                           feeds[i].dims, feeds[i].rank, feeds[i].dtype,
                                           &state->inputs[i])))
      return false;
  return true;
}

static bool
run(Session *session)
{
  State *state = session->state;

  return ort_check(OrtRun(state->session, NULL, session->inputs.texts, state->inputs,
                          session->inputs.count, session->outputs.texts, session->outputs.count,
                          state->outputs));
}

/* By ONNX's code; 0 for strings and for what is newer than we are. */
static size_t
bits_of(int dtype)
{
  static const unsigned char bits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                       64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};

  return dtype >= 0 && (size_t)dtype < sizeof bits ? bits[dtype] : 0;
}

static bool
read_type(void *value, Tensor *tensor)
{
  void *type = NULL;
  int is_tensor = 0;
  bool is_read = value && ort_check(OrtIsTensor(value, &is_tensor)) && is_tensor &&
                 ort_check(OrtGetTensorTypeAndShape(value, &type)) &&
                 ort_check(OrtGetTensorElementType(type, &tensor->dtype)) &&
                 ort_check(OrtGetDimensionsCount(type, &tensor->rank)) &&
                 tensor->rank <= QS_FRAME_MAX_RANK &&
                 ort_check(OrtGetDimensions(type, tensor->dims, tensor->rank));

  if (type)
    OrtReleaseTypeAndShape(type);
  return is_read && bits_of(tensor->dtype) > 0;
}

static bool
put_output(Session *session, size_t index)
{
  void *value = ((State *)session->state)->outputs[index];
  Tensor tensor = {0};

  if (!read_type(value, &tensor))
    return fail(QS_FAILURE_NOT_NUMBERS, "%s", session->outputs.texts[index]);

  uint64_t n_bits = bits_of(tensor.dtype);
  for (size_t i = 0; i < tensor.rank; i++)
    n_bits *= (uint64_t)tensor.dims[i];
  tensor.n_bytes = (size_t)((n_bits + 7) / 8);
  if (!ort_check(OrtGetTensorMutableData(value, &tensor.data)))
    return false;
  wire_put_tensor(&tensor);
  return true;
}

static bool
put_profile(Session *session)
{
  State *state = session->state;
  char *path = NULL;

  if (!ort_check(OrtSessionEndProfiling(state->session, allocator, &path)))
    return false;
  wire_put_file(path);
  wire_put_file(state->graph_file);
  return ort_check(OrtAllocatorFree(allocator, path));
}

const Runtime runtime_ort = {
    .name = "ort",
    .family = "libonnxruntime",
    .library = "libonnxruntime.so",
    .package = "onnxruntime",
    .package_folder = "capi",
    .open = open_ort,
    .load = load,
    .unload = unload,
    .prepare = prepare,
    .run = run,
    .put_output = put_output,
    .put_profile = put_profile,
};
