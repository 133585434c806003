#include "app/ui/results/engine-advice.h"

#include <glib/gi18n.h>

#include "core/engines/machine.h"

char *
qs_advise_on_engine(const QsEngineInfo *engine, const QsTarget *target)
{
  const QsEngineKind *wanted = qs_engine_kind_find(target->engine);

  if (!wanted || (qs_engine_info_is_builtin(engine) && !engine->advice))
    return NULL;
  if (!qs_machine_fits(engine->machine, target))
    return g_strdup(engine->via
                        ? _("The engine has another kind of processor than the target. Choose the "
                            "target that fits it.")
                        : _("The target has another kind of processor than this machine. For its "
                            "times, choose “On Another Machine” in the menu beside the target."));
  if (!engine->advice)
    return NULL;
  return g_strdup_printf(
      _("%s was not found, or did not start. For its times, install it with "
        "pip, or give its Python environment to “Choose” in the menu beside the target."),
      _(wanted->title));
}
