/* A tensor in the inspector: its name, type, scale and zero point, as the file has them. */
#pragma once

#include "app/ui/model/session.h"

/* Each returns a floating widget. The slot must hold a value. */
GtkWidget *qs_input_row_new(const QsState *state, const QsNode *node, guint slot);
GtkWidget *qs_output_row_new(const QsState *state, const QsNode *node, guint slot);
/* For an input or output of the graph. */
GtkWidget *qs_value_row_new(const QsValue *value);
