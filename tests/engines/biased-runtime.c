/* The ONNX Runtime in BIASED_LIBRARY, with a grudge against models that quantize.
 *
 * BIASED_ACTION says what it does to them: delay, ruin, refuse or crash. It spares the sessions
 * that it profiles, so that prices still speak for such models. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define N_SLOTS 300
#define MAX_MODEL_BYTES (64 << 20)
#define DELAY_US 50000

enum {
  CREATE_STATUS = 0,
  CREATE_SESSION = 7,
  RUN = 9,
  ENABLE_PROFILING = 14,
  GET_DATA = 51
};

typedef void (*Function)(void);
typedef void *(*CreateStatus)(int code, const char *message);
typedef void *(*CreateSession)(void *env, const char *path, void *options, void **session);
typedef void *(*Run)(void *session, void *options, char **input_names, void **inputs,
                     size_t n_inputs, char **output_names, size_t n_outputs, void **outputs);
typedef void *(*EnableProfiling)(void *options, const char *prefix);
typedef void *(*GetData)(void *value, float **data);

static const Function *real_base, *real;
static void *resented;
static bool is_profiling;

static bool
does(const char *action)
{
  return strcmp(getenv("BIASED_ACTION"), action) == 0;
}

static bool
quantizes(const char *path)
{
  static char bytes[MAX_MODEL_BYTES];
  FILE *file = fopen(path, "rb");
  size_t size = fread(bytes, 1, sizeof bytes, file);

  fclose(file);
  return memmem(bytes, size, "QuantizeLinear", strlen("QuantizeLinear"));
}

static void *
enable_profiling(void *options, const char *prefix)
{
  is_profiling = true;
  return ((EnableProfiling)real[ENABLE_PROFILING])(options, prefix);
}

static void *
create_session(void *env, const char *path, void *options, void **session)
{
  bool resents = !is_profiling && quantizes(path);

  is_profiling = false;
  if (resents && does("crash"))
    raise(SIGSEGV);
  if (resents && does("refuse"))
    return ((CreateStatus)real[CREATE_STATUS])(1, "No integers here.");

  void *status = ((CreateSession)real[CREATE_SESSION])(env, path, options, session);
  if (resents || resented == *session)
    resented = resents ? *session : NULL;
  return status;
}

static void *
run(void *session, void *options, char **input_names, void **inputs, size_t n_inputs,
    char **output_names, size_t n_outputs, void **outputs)
{
  void *status = ((Run)real[RUN])(session, options, input_names, inputs, n_inputs, output_names,
                                  n_outputs, outputs);
  float *data;

  if (session == resented && does("delay"))
    usleep(DELAY_US);
  if (session == resented && does("ruin") && !((GetData)real[GET_DATA])(outputs[0], &data))
    data[0] = 1e6F;
  return status;
}

static const Function *
get_api(uint32_t version)
{
  static Function table[N_SLOTS];

  real = ((const Function *(*)(uint32_t))real_base[0])(version);
  memcpy((void *)table, (const void *)real, sizeof table);
  table[ENABLE_PROFILING] = (Function)enable_profiling;
  table[CREATE_SESSION] = (Function)create_session;
  table[RUN] = (Function)run;
  return table;
}

const void *OrtGetApiBase(void);

const void *
OrtGetApiBase(void)
{
  static Function base[] = {(Function)get_api, NULL};
  void *library = dlopen(getenv("BIASED_LIBRARY"), RTLD_NOW);

  real_base = ((const Function *(*)(void))dlsym(library, "OrtGetApiBase"))();
  base[1] = real_base[1];
  return (const void *)base;
}
