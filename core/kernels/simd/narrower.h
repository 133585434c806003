/* The set that this one builds on, which takes what is too short for a vector of this one. */
#pragma once

#include "core/kernels/kernels.h"

/* A set's function fills it in before it changes the table. */
static QsKernels narrower;
