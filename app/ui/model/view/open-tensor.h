/* The tensor whose numbers the inspector shows. It closes when the cursor leaves its node. */
#pragma once

#include "app/ui/model/view/graph-view.h"

typedef struct QsOpenTensor QsOpenTensor;

/* Returns: (transfer full) */
QsOpenTensor *qs_open_tensor_new(const QsContext *context, const QsGraphView *view);
void qs_open_tensor_free(QsOpenTensor *self);
void qs_open_tensor_follow(QsOpenTensor *self, guint changes);
void qs_open_tensor_describe(const QsOpenTensor *self, QsState *state);

void qs_open_tensor_toggle(QsOpenTensor *self, QsPort port);
gboolean qs_ports_equal(QsPort a, QsPort b);
