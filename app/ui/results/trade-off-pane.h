/* The tuner's candidates: accuracy against latency or size. A click applies one. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_TRADE_OFF_PANE (qs_trade_off_pane_get_type())
G_DECLARE_FINAL_TYPE(QsTradeOffPane, qs_trade_off_pane, QS, TRADE_OFF_PANE, QsPane)
