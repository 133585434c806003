/* Differences between a profile's times, and whether they stand out from the noise. */
#include "core/analysis/profile/profile.h"

#include "core/analysis/common/timing.h"

#include <math.h>

static QsSummary
sum_costs(const QsProfile *profile, const GArray *nodes)
{
  g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
  QsSummary cost = {0};

  for (guint i = 0; i < nodes->len; i++) {
    const QsNodeProfile *node = &profile->nodes[g_array_index(nodes, QsHandle, i)];
    if (!g_hash_table_add(counted, (gpointer)node))
      continue;
    cost.median += node->latency_ms[QS_RUN_TARGET] + node->qdq_ms[QS_RUN_TARGET] -
                   node->latency_ms[QS_RUN_BUILTIN] - node->qdq_ms[QS_RUN_BUILTIN];
    cost.spread += node->spread_ms[QS_RUN_TARGET] + node->spread_ms[QS_RUN_BUILTIN];
  }
  return cost;
}

double
qs_profile_cost(const QsProfile *profile, const GArray *nodes)
{
  return MAX(sum_costs(profile, nodes).median, 0);
}

gboolean
qs_profile_cost_is_noise(const QsProfile *profile, const GArray *nodes)
{
  QsSummary cost = sum_costs(profile, nodes);

  return cost.median <= cost.spread;
}

gboolean
qs_runs_differ(const QsRunProfile *a, const QsRunProfile *b)
{
  return fabs(a->latency_ms - b->latency_ms) > a->spread_ms + b->spread_ms;
}

double
qs_profile_repair_saving(const QsProfile *profile)
{
  const QsRunProfile *before = &profile->runs[QS_RUN_TARGET], *after = &profile->repaired;

  return qs_runs_differ(before, after) ? MAX(before->latency_ms - after->latency_ms, 0) : 0;
}
