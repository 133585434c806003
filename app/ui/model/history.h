/* The undo stack: a list of configs, and which of them is current. */
#pragma once

#include "core/config/config.h"

typedef struct QsHistory QsHistory;

/* @config: (transfer full): counts as saved. Returns: (transfer full) */
QsHistory *qs_history_new(QsConfig *config);
void qs_history_free(QsHistory *history);

/* Returns: (transfer none) */
const QsConfig *qs_history_current(const QsHistory *history);
/* Each takes @config (transfer full). The first is a step to undo, the second completes the
 * current step. */
void qs_history_push(QsHistory *history, QsConfig *config);
void qs_history_amend(QsHistory *history, QsConfig *config);

/* @steps: -1 to undo, 1 to redo */
gboolean qs_history_can_move(const QsHistory *history, int steps);
void qs_history_move(QsHistory *history, int steps);

/* @config: (transfer none): what the file holds now */
void qs_history_mark_saved(QsHistory *history, const QsConfig *config);
/* Returns: (transfer none) */
const QsConfig *qs_history_saved(const QsHistory *history);
gboolean qs_history_is_edited(const QsHistory *history);
