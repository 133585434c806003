/* Giving nodes a precision. For very many, that takes a thread. */
#pragma once

#include "app/ui/model/state.h"

/* Gives @precision to those of @nodes that can take one, as an edit. */
void qs_choose_precision(QsContext *context, const GtkBitset *nodes, QsPrecision precision);
