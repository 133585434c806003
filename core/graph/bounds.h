/* Bounds on what a file may ask of us. Each is far above real use. */
#pragma once

#include <glib.h>

/* Dimensions of one tensor. */
#define QS_MAX_RANK 12
/* Bytes of one tensor, in a file or during a run. */
#define QS_MAX_TENSOR_BYTES (G_GUINT64_CONSTANT(1) << 35)
/* Protobuf messages inside each other; a subgraph takes three levels. */
#define QS_MAX_NESTING 100
/* Subgraphs and calls of local functions inside each other. */
#define QS_MAX_BODY_DEPTH 64
/* Nodes of a model, with those of each subgraph and of each call of a local function. */
#define QS_MAX_NODES 5000000
/* A larger result is computed in the run instead of being folded into a constant. */
#define QS_MAX_FOLDED_BYTES (G_GUINT64_CONSTANT(1) << 30)
/* Elements of an integer tensor that shape inference follows. */
#define QS_MAX_TRACKED_ELEMENTS 64
/* External data of local functions, which is read into memory when the model opens. */
#define QS_MAX_INLINED_BYTES (G_GUINT64_CONSTANT(1) << 30)
/* Bytes of a config, as a file and once every alias is expanded. */
#define QS_MAX_CONFIG_BYTES (64 << 20)
/* Bytes of the text that describes a NumPy array. */
#define QS_MAX_NPY_HEADER_BYTES 65536
