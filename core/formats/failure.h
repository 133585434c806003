/* Failing with a QS_ERROR. */
#pragma once

#include "core/graph/job.h"

void qs_set_error(GError **error, QsError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same as a value to return. They are macros so that the compiler knows that value. */
#define QS_FAIL(...) (qs_set_error(__VA_ARGS__), FALSE)
#define QS_FAIL_NULL(...) (qs_set_error(__VA_ARGS__), NULL)
