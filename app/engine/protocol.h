/* What Quantscope and quantscope-engine say to each other; see docs/dev/engines.md.
 *
 * A frame is a header and then fields. A number is 8 bytes; a blob is its length and its bytes; a
 * text is a blob that ends in NUL; a list is its length and its members; a tensor is its ONNX type,
 * a list of dimensions and a blob. */
#pragma once

#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Frames and tensors are little-endian, and are used as they are."
#endif

#define QS_ENGINE_PROGRAM "quantscope-engine"
#define QS_FRAME_MAGIC "\x89QSE"
#define QS_PROTOCOL_VERSION 1
#define QS_FRAME_MAX_RANK 12
/* What a model that is sent must call its weights file. */
#define QS_WEIGHTS_FILE "model.onnx.data"

/* The same in every version. */
typedef struct {
  char magic[4];
  uint16_t version;
  uint16_t type;
  uint64_t size; /* of the fields */
} QsFrameHeader;

typedef enum {
  /* From the engine. */
  QS_FRAME_GREETING = 1, /* machine, CPU */
  QS_FRAME_ANSWER,
  QS_FRAME_FAILURE, /* QsFailure, text */
  QS_FRAME_BUSY,    /* another run is done, and the answer is still to come */

  /* Requests, and → what their answers hold. */
  QS_FRAME_FIND = 16, /* runtime, place or "" → QsSearchResult, path */
  QS_FRAME_OPEN,      /* runtime, library, provider or "", its keys and values → version */
  QS_FRAME_LOAD,      /* session, threads, for steps, switches, inputs' names, outputs' names → */
  QS_FRAME_RUN,       /* session → tensors */
  QS_FRAME_TIME,      /* session, runs → the nanoseconds of each */
  QS_FRAME_STEPS,     /* session, runs → ORT's profile, its graph, and rows up to the end */

  /* These have no answer. */
  QS_FRAME_NEW_MODEL = 32,
  QS_FRAME_MODEL_PART,   /* bare bytes */
  QS_FRAME_WEIGHTS_PART, /* bare bytes */
  QS_FRAME_FEEDS,        /* tensors, for every run from now on */
  QS_FRAME_UNLOAD,       /* session */
} QsFrameType;

typedef enum {
  QS_FAILURE_REFUSED,     /* the text is the runtime's */
  QS_FAILURE_SYSTEM,      /* of memory or the disk */
  QS_FAILURE_NOT_NUMBERS, /* the text names an output that a tensor cannot hold */
  QS_FAILURE_NO_PROVIDER, /* the text lists those that there are */
} QsFailure;

typedef enum {
  QS_SEARCH_FOUND,
  QS_SEARCH_NOTHING,
  QS_SEARCH_OLD_PACKAGE,   /* the path is a Python package without a library */
  QS_SEARCH_OTHER_MACHINE, /* the path is a library for another architecture */
  QS_SEARCH_NO_SUCH_PLACE, /* the path was asked for, and does not exist */
  QS_SEARCH_BAD_VARIABLE,  /* the path is QS_ENGINE_LIBRARY: relative, or not there */
} QsSearchResult;
