/* The tokens with which a decoder starts and ends, as the model's files tell them. */
#pragma once

#include "core/samples/samples-private.h"

/* For a decoder behind an encoder. @tokenizer: (nullable). Returns: (transfer full): of QsToken */
GArray *qs_samples_list_start_tokens(const QsSamples *samples, const QsTokenizer *tokenizer,
                                     GError **error);
