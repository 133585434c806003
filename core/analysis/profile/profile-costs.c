/* Differences between a profile's times, and whether they stand out from the noise. */
#include "core/analysis/profile/profile.h"

#include "core/engines/timing.h"

#include <math.h>

static QsSummary
sum_costs(const QsProfile *profile, const GArray *nodes)
{
  g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
  QsSummary cost = {0};

  for (guint i = 0; i < nodes->len; i++) {
    QsHandle node = g_array_index(nodes, QsHandle, i);
    const QsNodeTime *target = &qs_profile_run(profile, &qs_run_target)->nodes[node];
    const QsNodeTime *fused = &qs_profile_run(profile, &qs_run_builtin)->nodes[node];
    if (!g_hash_table_add(counted, (gpointer)target))
      continue;
    cost.median += target->latency_ms + target->qdq_ms - fused->latency_ms - fused->qdq_ms;
    cost.spread += target->spread_ms + fused->spread_ms;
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
  const QsRunProfile *before = qs_profile_run(profile, &qs_run_target);
  const QsRunProfile *after = qs_profile_run(profile, &qs_run_repaired);

  return after && qs_runs_differ(before, after) ? MAX(before->latency_ms - after->latency_ms, 0)
                                                : 0;
}
