/* Stores an int8 activation or constant as uint8. */
#include "core/passes/repairs/repair-kind.h"

#include <glib/gi18n-lib.h>

static gboolean
check(const QsRepairSite *site, QsRepair *offer)
{
  return qs_site_has(site, qs_can_shift);
}

static gboolean
apply(const QsRepairSite *site, GError **error)
{
  return qs_site_edit(site, qs_can_shift, qs_shift);
}

const QsRepairKind qs_repair_uint8 = {"uint8", N_("Store as uint8"), check, apply};
