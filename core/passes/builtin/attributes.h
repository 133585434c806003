/* What the builtin target asks of our runtime, and other targets' graphs never have, since the
 * runtimes that they stand for lack it. */
#pragma once

/* An integer attribute that lets a convolution use Winograd's method, where that is faster. */
#define QS_ATTR_WINOGRAD "quantscope.winograd"
