/* What an export does and says about AVX2 saturation. */
#pragma once

#include "app/cli/setup.h"

/* Before and after --repair. They do nothing unless the command writes a model. */
gboolean qs_setup_count_saturation(QsSetup *setup, GError **error);
gboolean qs_setup_cure_saturation(QsSetup *setup, GError **error);

void qs_saturation_print(const QsSetup *setup);
void qs_saturation_add_json(const QsSetup *setup, JsonBuilder *json);
