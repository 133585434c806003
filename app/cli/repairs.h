/* --accept, --repair and --saturation: what they do to the config, and what is said of it. */
#pragma once

#include "app/cli/setup.h"

gboolean qs_setup_repair(QsSetup *setup, GError **error);

void qs_repairs_print(const QsSetup *setup);
/* For an export. */
/* What is still wrong with an exported model. */
void qs_repairs_print_left(const QsSetup *setup, const QsExportReport *report);
void qs_repairs_add_json(const QsSetup *setup, const QsExportReport *report, JsonBuilder *json);
