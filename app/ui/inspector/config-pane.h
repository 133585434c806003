/* The precision config: its default, the choices made, its calibration and its YAML. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_CONFIG_PANE (qs_config_pane_get_type())
G_DECLARE_FINAL_TYPE(QsConfigPane, qs_config_pane, QS, CONFIG_PANE, QsPane)

void qs_config_pane_show_sample_options(QsConfigPane *self);
