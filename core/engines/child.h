/* The engines that are a runtime in quantscope-engine. */
#pragma once

#include "core/engines/engine.h"
#include "core/engines/link.h"

/* Opens @library, a path on the link's machine. @link: (transfer full): it is started if it is
 * down. @provider: (nullable): as in QsEngineChoice. Returns: (transfer full) */
QsEngine *qs_child_engine_new(QsLink *link, const QsEngineKind *kind, const char *library,
                              const char *provider, const QsTargetChoice *target, const QsJob *job,
                              GError **error);
