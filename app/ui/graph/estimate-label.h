/* The latency and accuracy after the last edit, from a quick run. */
#pragma once

#include "app/ui/model/state.h"

/* Hides @label while there is no estimate. */
void qs_label_show_estimate(GtkLabel *label, const QsState *state);
