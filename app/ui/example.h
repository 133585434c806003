/* Finds the example and the other data, whether the program is installed or run from its build
 * folder. */
#pragma once

#include "app/ui/model/files/model-file.h"

#define QS_EXAMPLE_MODEL "fashion.qdq-s8.onnx"

/* Returns: (transfer full): where the file @name is, or should have been installed */
char *qs_example_path(const char *name);
/* The folder of the compiled GSettings schema. Returns: (transfer full) */
char *qs_schemas_path(void);

/* Gives @request the example's model, and those of its other files that @request lacks. */
void qs_example_complete(QsOpenRequest *request);
