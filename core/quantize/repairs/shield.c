/* Keeps ONNX Runtime from a rewrite that gives wrong values, or a model that does not load. */
#include "core/quantize/repairs/repair-kind.h"

#include "core/passes/common/shield.h"

#include <glib/gi18n-lib.h>

/* Returns: (nullable): the AveragePool before @q, if its integer kernel would go wrong */
static QsNode *
find_misfit_pool(const QsNode *q)
{
  QsNode *pool = qs_node_is_q(q) ? qs_node_input(q, 0)->producer : NULL;

  if (pool && qs_node_is_clamp(pool))
    pool = qs_node_input(pool, 0)->producer;
  if (!pool || !qs_node_is(pool, "AveragePool") ||
      qs_node_is(qs_node_input(pool, 0)->producer, "Sum"))
    return NULL;
  return qs_pool_overhangs(pool) || qs_node_is_dilated(pool) ? pool : NULL;
}

static gboolean
follows_misfit_pool(const QsNode *q)
{
  return find_misfit_pool(q) != NULL;
}

static void
shield_pool(QsNode *q)
{
  qs_shield_input(find_misfit_pool(q), 0);
}

static gboolean
check(const QsRepairSite *site, QsRepair *offer)
{
  return qs_may_be_rounded_output(site->tensor);
}

static gboolean
apply(const QsRepairSite *site, GError **error)
{
  qs_shield_output(site->tensor);
  return TRUE;
}

const QsRepairKind qs_repair_shield = {
    "shield", N_("Shield it from the optimizer"), check, apply, follows_misfit_pool, shield_pool};
