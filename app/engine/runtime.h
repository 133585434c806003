/* What the engine needs of a runtime. A function that fails has called fail(). */
#pragma once

#include "wire.h"

/* In the current folder, which is private. */
#define MODEL_FILE "model.onnx"

typedef struct {
  char *name;    /* empty for the runtime's default */
  Texts options; /* each key is followed by its value */
} Provider;

typedef struct {
  uint64_t id;
  int n_threads;
  bool is_for_steps;
  Texts switches; /* the target's options */
  Texts inputs, outputs;
  void *state; /* the runtime's */
} Session;

typedef struct {
  const char *name;
  const char *family;  /* what the names of all its libraries start with */
  const char *library; /* the one to open, without a version */
  const char *package; /* in Python */
  const char *package_folder;

  /* Puts its version. @provider lasts. */
  bool (*open)(void *library, const char *path, const Provider *provider);
  /* Of MODEL_FILE. It is unloaded even if this fails. */
  bool (*load)(Session *session);
  void (*unload)(Session *session);
  /* Before each run: all that is not to be timed. @feeds has a tensor for each input. */
  bool (*prepare)(Session *session, const Tensor *feeds);
  bool (*run)(Session *session);
  bool (*put_output)(Session *session, size_t index);
  /* A runtime has one of these. The first puts a profile and a graph after all runs; the second
   * puts, after each run, the name, operator, kernel and nanoseconds of each step. */
  bool (*put_profile)(Session *session);
  bool (*put_rows)(Session *session);
} Runtime;

extern const Runtime runtime_ort;
extern const Runtime runtime_openvino;
/* NULL-terminated. */
extern const Runtime *const runtimes[];
