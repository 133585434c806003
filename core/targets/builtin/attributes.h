/* What the builtin target asks of our runtime, and other targets' graphs never have, since the
 * runtimes that they stand for lack it. */
#pragma once

/* An integer attribute that lets a convolution or matrix product save multiplications: by
 * Winograd's method, and by adding up products of bytes in int16 where that is safe. */
#define QS_ATTR_SHORTCUTS "quantscope.shortcuts"
