/* OpenVINO's CPU plug-in, through its C interface. */
#include "system.h"

#include "runtime.h"

#include <dlfcn.h>

#define STEP_EXECUTED 2
#define MAX_TYPE_CODE 32

typedef struct {
  int64_t rank;
  int64_t *dims;
} OvShape;

typedef struct {
  const char *build, *description;
} OvVersion;

typedef struct {
  int status;
  int64_t real_us, cpu_us;
  const char *name, *kernel, *op;
} OvStep;

typedef struct {
  OvStep *steps;
  size_t count;
} OvSteps;

/* Each is "ov_" and its name in the library. */
#define FUNCTIONS(F)                                                                               \
  F(const char *, get_last_err_msg, void)                                                          \
  F(int, get_openvino_version, OvVersion *)                                                        \
  F(int, core_create, void **)                                                                     \
  F(int, core_read_model, void *, const char *, const char *, void **)                             \
  F(int, core_compile_model, void *, void *, const char *, size_t, void **, ...)                   \
  F(void, model_free, void *)                                                                      \
  F(int, compiled_model_inputs_size, void *, size_t *)                                             \
  F(int, compiled_model_input_by_name, void *, const char *, void **)                              \
  F(void, output_const_port_free, void *)                                                          \
  F(int, compiled_model_create_infer_request, void *, void **)                                     \
  F(void, compiled_model_free, void *)                                                             \
  F(int, infer_request_set_tensor, void *, const char *, void *)                                   \
  F(int, infer_request_set_input_tensor_by_index, void *, size_t, void *)                          \
  F(int, infer_request_get_output_tensor_by_index, void *, size_t, void **)                        \
  F(int, infer_request_infer, void *)                                                              \
  F(int, infer_request_get_profiling_info, void *, OvSteps *)                                      \
  F(void, infer_request_free, void *)                                                              \
  F(void, profiling_info_list_free, OvSteps *)                                                     \
  F(int, tensor_create, int, OvShape, void **)                                                     \
  F(int, tensor_create_from_host_ptr, int, OvShape, void *, void **)                               \
  F(int, tensor_get_shape, void *, OvShape *)                                                      \
  F(int, tensor_get_element_type, void *, int *)                                                   \
  F(int, tensor_get_byte_size, void *, size_t *)                                                   \
  F(int, tensor_data, void *, void **)                                                             \
  F(void, tensor_free, void *)                                                                     \
  F(int, shape_free, OvShape *)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): @name is a name to declare. */
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
static struct {
  FUNCTIONS(DECLARE)
} ov;

typedef struct {
  void *compiled, *request;
} State;

static void *core;
/* ONNX's code for each of OpenVINO's, or 0. */
static int dtypes[MAX_TYPE_CODE];

static bool
check(int status)
{
  const char *cause = status != 0 ? ov.get_last_err_msg() : NULL;

  if (cause && *cause)
    return fail(QS_FAILURE_REFUSED, "%s", cause);
  return status == 0 || fail(QS_FAILURE_REFUSED, "error %d", status);
}

static bool
is_byte_type(int code)
{
  int64_t count = 64;
  void *tensor = NULL;
  size_t size = 0;

  if (ov.tensor_create(code, (OvShape){1, &count}, &tensor) != 0)
    return false;
  ov.tensor_get_byte_size(tensor, &size);
  ov.tensor_free(tensor);
  return size == (size_t)count;
}

/* Releases have added codes in front of two stretches. Each starts with a type of one byte. */
static void
learn_type_codes(void)
{
  /* bool, bfloat16, float16, float, double, int4, int8, int16, int32, int64; then the unsigned. */
  static const int stretches[][11] = {{9, 16, 10, 1, 11, 22, 3, 5, 6, 7}, {2, 4, 12, 13}};
  int code = 1;

  for (size_t i = 0; i < COUNT_OF(stretches); i++) {
    while (code < MAX_TYPE_CODE && !is_byte_type(code))
      code++;
    for (const int *dtype = stretches[i]; *dtype && code < MAX_TYPE_CODE; dtype++)
      dtypes[code++] = *dtype;
  }
}

static bool
open_openvino(void *library, const char *path, const Provider *provider)
{
  OvVersion version = {"", ""};
  const char *missing = NULL;

#define LOOK_UP(result, name, ...)                                                                 \
  ov.name = (result(*)(__VA_ARGS__))dlsym(library, "ov_" #name);                                   \
  missing = missing || ov.name ? missing : #name;
  FUNCTIONS(LOOK_UP)
  if (missing)
    return fail(QS_FAILURE_REFUSED, "it has no function ov_%s", missing);
  if (!check(ov.get_openvino_version(&version)) || !check(ov.core_create(&core)))
    return false;
  learn_type_codes();

  char *release = format_text("%.*s", (int)strcspn(version.build, "-"), version.build);
  wire_put_text(release);
  free(release);
  return true;
}

static bool
load(Session *session)
{
  State *state = session->state = allocate(1, sizeof *state);
  char *n_threads = format_text("%d", session->n_threads);
  void *model = NULL;
  /* Left alone, it computes in bfloat16 on the CPUs that have that. */
  bool is_loaded = check(ov.core_read_model(core, MODEL_FILE, NULL, &model)) &&
                   check(ov.core_compile_model(
                       core, model, "CPU", 8, &state->compiled, "INFERENCE_PRECISION_HINT", "f32",
                       "PERFORMANCE_HINT", "LATENCY", "INFERENCE_NUM_THREADS", n_threads,
                       "PERF_COUNT", session->is_for_steps ? "YES" : "NO")) &&
                   check(ov.compiled_model_create_infer_request(state->compiled, &state->request));

  if (model)
    ov.model_free(model);
  free(n_threads);
  return is_loaded;
}

static void
unload(Session *session)
{
  State *state = session->state;

  if (state->request)
    ov.infer_request_free(state->request);
  if (state->compiled)
    ov.compiled_model_free(state->compiled);
  free(state);
}

/* It may drop an input that nothing reads, and rename one that is an output too. */
static bool
set_input(const Session *session, size_t index, void *tensor)
{
  State *state = session->state;
  const char *name = session->inputs.texts[index];
  size_t n_inputs = 0;
  void *port = NULL;

  if (!check(ov.compiled_model_inputs_size(state->compiled, &n_inputs)))
    return false;
  if (ov.compiled_model_input_by_name(state->compiled, name, &port) == 0) {
    ov.output_const_port_free(port);
    return check(ov.infer_request_set_tensor(state->request, name, tensor));
  }
  return n_inputs != session->inputs.count ||
         check(ov.infer_request_set_input_tensor_by_index(state->request, index, tensor));
}

static bool
prepare(Session *session, const Tensor *feeds)
{
  bool is_set = true;

  for (size_t i = 0; i < session->inputs.count && is_set; i++) {
    OvShape shape = {(int64_t)feeds[i].rank, (int64_t *)feeds[i].dims};
    void *tensor = NULL;
    int code = 0;

    while (code < MAX_TYPE_CODE && dtypes[code] != feeds[i].dtype)
      code++;
    if (code == MAX_TYPE_CODE)
      return fail(QS_FAILURE_REFUSED, "the type of the input %s is not supported",
                  session->inputs.texts[i]);
    is_set = check(ov.tensor_create_from_host_ptr(code, shape, feeds[i].data, &tensor)) &&
             set_input(session, i, tensor);
    if (tensor)
      ov.tensor_free(tensor);
  }
  return is_set;
}

static bool
run(Session *session)
{
  return check(ov.infer_request_infer(((State *)session->state)->request));
}

static bool
put_tensor(void *value, const char *name)
{
  Tensor tensor = {0};
  OvShape shape = {0, NULL};
  int code = 0;

  if (!check(ov.tensor_get_element_type(value, &code)) ||
      !check(ov.tensor_get_shape(value, &shape)))
    return false;
  tensor.dtype = code >= 0 && code < MAX_TYPE_CODE ? dtypes[code] : 0;
  tensor.rank = (size_t)shape.rank;
  for (size_t i = 0; i < tensor.rank && i < QS_FRAME_MAX_RANK; i++)
    tensor.dims[i] = shape.dims[i];
  ov.shape_free(&shape);
  if (!tensor.dtype || tensor.rank > QS_FRAME_MAX_RANK)
    return fail(QS_FAILURE_NOT_NUMBERS, "%s", name);
  if (!check(ov.tensor_get_byte_size(value, &tensor.n_bytes)) ||
      (tensor.n_bytes > 0 && !check(ov.tensor_data(value, &tensor.data))))
    return false;
  wire_put_tensor(&tensor);
  return true;
}

static bool
put_output(Session *session, size_t index)
{
  State *state = session->state;
  void *value = NULL;

  if (!check(ov.infer_request_get_output_tensor_by_index(state->request, index, &value)))
    return false;

  bool is_put = put_tensor(value, session->outputs.texts[index]);
  ov.tensor_free(value);
  return is_put;
}

static bool
put_rows(Session *session)
{
  OvSteps list = {NULL, 0};

  if (!check(ov.infer_request_get_profiling_info(((State *)session->state)->request, &list)))
    return false;
  for (const OvStep *step = list.steps; step && step < list.steps + list.count; step++) {
    if (step->status != STEP_EXECUTED)
      continue;
    wire_put_text(step->name);
    wire_put_text(step->op);
    wire_put_text(step->kernel);
    wire_put_number((uint64_t)step->real_us * 1000);
  }
  ov.profiling_info_list_free(&list);
  return true;
}

const Runtime runtime_openvino = {
    .name = "openvino",
    .family = "libopenvino",
    .library = "libopenvino_c.so",
    .package = "openvino",
    .package_folder = "libs",
    .open = open_openvino,
    .load = load,
    .unload = unload,
    .prepare = prepare,
    .run = run,
    .put_output = put_output,
    .put_rows = put_rows,
};
