/* Buffers and numbers for the kernel tests. */
#pragma once

#include "core/kernels/kernels.h"

#include <glib.h>

/* Filled with 0xff, which is NaN as a float. It ends at a page that may not be touched, and lives
 * until free_buffers(). */
void *new_buffer(gsize count, gsize size);
void free_buffers(void);

float *random_floats(gsize count, double low, double high);
/* A third of them are the ends of the range of int8 or uint8. */
guint8 *random_bytes(gsize count);
int byte_value(const void *bytes, gboolean is_signed, gsize index);

/* Within @tolerance, relative to @expected where that is above @floor; NaN equals NaN. */
void assert_close(double found, double expected, double tolerance, double floor);

typedef void KernelTest(const QsKernels *kernels);
/* Adds @test once for each kernel set that can run here, and for each that is emulated. */
void add_kernel_test(const char *name, KernelTest *test);
