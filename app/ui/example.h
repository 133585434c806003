/* Finds the example, whether the program is installed or run from its build folder. */
#pragma once

#include <glib.h>

#define QS_EXAMPLE_MODEL "fashion.qdq-s8.onnx"
#define QS_EXAMPLE_REFERENCE "fashion.fp32.onnx"
#define QS_EXAMPLE_LABELS "fashion.labels.npy"
#define QS_EXAMPLE_DATA "fashion.samples.npz"

/* Returns: (transfer full): where the file @name is, or should have been installed */
char *qs_example_path(const char *name);
/* The folder of the translations. Returns: (transfer full) */
char *qs_locale_path(void);
