/* Figures and names as the window words them. Each char * is (transfer full). */
#pragma once

#include "app/ui/session.h"

#define QS_NO_FIGURE "–"

/* "0.61 ms", with about three digits. */
char *qs_format_ms(double ms);
/* "29.1 dB", "exact", "overflow" or QS_NO_FIGURE. */
char *qs_format_db(double db, int decimals);
/* "62%": never 0% or 100% unless it is exactly that. */
char *qs_format_share(guint64 part, guint64 whole);
/* "3 nodes" */
char *qs_format_node_count(guint count);

/* "INT8"; QS_NO_FIGURE for KEEP. */
const char *qs_precision_label(QsPrecision precision);
/* "As the target fuses" */
const char *qs_run_label(QsRunKind run);

/* A node's time in a run, with that of its Q and DQ nodes while those are folded away. */
double qs_shown_latency(const QsState *state, QsHandle node, QsRunKind run);

/* Whether its operator, id or name holds @text, in any case. */
gboolean qs_node_matches(const QsNode *node, const char *text);
