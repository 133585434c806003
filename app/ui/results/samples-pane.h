/* The worst samples, and the answers to one of them. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_SAMPLES_PANE (qs_samples_pane_get_type())
G_DECLARE_FINAL_TYPE(QsSamplesPane, qs_samples_pane, QS, SAMPLES_PANE, QsPane)
