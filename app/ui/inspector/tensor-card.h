/* The histogram and the figures of the session's open tensor. */
#pragma once

#include "app/ui/model/session.h"

/* Returns: a floating widget */
GtkWidget *qs_tensor_card_new(const QsState *state);
