#include "core/analysis/common/engine-failure.h"

#include "core/graph/job.h"

#include <glib/gi18n-lib.h>

QsFinding *
qs_engine_failure_to_finding(const GError *error)
{
  QsFinding *finding =
      error->code == QS_ERROR_REFUSED
          ? qs_finding_new("engine-refuses", QS_SEVERITY_ERROR, _("The runtime refuses the model"))
          : qs_finding_new("engine-fails", QS_SEVERITY_ERROR, _("The runtime crashes or hangs"));

  finding->message = g_strdup(error->message);
  return finding;
}
