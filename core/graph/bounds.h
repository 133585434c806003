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
/* Bytes of a config or a list of labels, and of a config once every alias is expanded. */
#define QS_MAX_TEXT_BYTES (64 << 20)
/* Levels and anchors of a config; libyaml's time grows with the square of each. */
#define QS_MAX_YAML_DEPTH 32
#define QS_MAX_YAML_ANCHORS 1000
/* Members of an .npz. */
#define QS_MAX_ARCHIVE_MEMBERS 100000
/* How many times larger than its .npz an array may be. Deflate cannot exceed 1032. */
#define QS_MAX_ARCHIVE_EXPANSION 1100
/* Bytes of an array that are read at once: one sample, or all of it in Fortran order. */
#define QS_MAX_SAMPLE_BYTES (G_GUINT64_CONSTANT(1) << 32)
/* Pixels of an image, in its file and once resized. */
#define QS_MAX_IMAGE_SIDE 65535
#define QS_MAX_IMAGE_PIXELS (1 << 28)
/* Bytes of an image's file. */
#define QS_MAX_IMAGE_BYTES (1 << 30)
/* Labelled boxes in one photo, and in all. */
#define QS_MAX_PHOTO_BOXES 100000
#define QS_MAX_BOXES 10000000
/* Levels of subfolders that are searched for samples. */
#define QS_MAX_FOLDER_DEPTH 8
/* Bytes of the text that describes a NumPy array. */
#define QS_MAX_NPY_HEADER_BYTES 65536
/* Keys and values of a config, which take some hundred bytes each while it is read. */
#define QS_MAX_YAML_VALUES 2000000
/* All that a target's passes compute for one graph: this, and so many times its weights. */
#define QS_MAX_FOLDED_TOTAL_BYTES (G_GUINT64_CONSTANT(1) << 30)
#define QS_MAX_FOLDED_PER_WEIGHT 16
/* Bytes and levels of one event in ONNX Runtime's profile. */
#define QS_MAX_EVENT_BYTES (1 << 20)
#define QS_MAX_EVENT_DEPTH 32
/* Samples of one file or folder; each has a time and a label. */
#define QS_MAX_SAMPLES 100000000
