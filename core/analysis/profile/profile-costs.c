/* Differences between a profile's times, and whether they stand out from the noise. */
#include "core/analysis/profile/profile.h"

#include <math.h>

typedef struct {
  QsSummary time;
  guint n_steps[QS_N_WORK_KINDS];
} Share;

static Share
sum_nodes(const QsRunProfile *run, const GArray *nodes)
{
  g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
  Share share = {0};

  for (guint i = 0; i < nodes->len; i++) {
    const QsNodeTime *node = &run->nodes[g_array_index(nodes, QsHandle, i)];
    if (!g_hash_table_add(counted, (gpointer)node))
      continue;
    share.time.median += node->latency_ms + node->qdq_ms;
    share.time.spread += node->spread_ms;
    for (QsWorkKind work = 0; work < QS_N_WORK_KINDS; work++)
      share.n_steps[work] += node->n_steps[work];
  }
  return share;
}

static QsCost
subtract(Share slow, Share fast, gboolean in_engine)
{
  double ms = slow.time.median - fast.time.median;

  return (QsCost){MAX(ms, 0), ms <= slow.time.spread + fast.time.spread, in_engine};
}

QsCost
qs_profile_cost(const QsProfile *profile, const GArray *nodes)
{
  const QsRunProfile *engine = qs_profile_run(profile, &qs_run_engine);
  const QsRunProfile *repaired = qs_profile_run(profile, &qs_run_repaired);
  QsCost ours = subtract(sum_nodes(qs_profile_run(profile, &qs_run_target), nodes),
                         sum_nodes(qs_profile_run(profile, &qs_run_builtin), nodes), FALSE);

  if (!engine || engine->steps->len == 0)
    return ours;

  Share before = sum_nodes(engine, nodes);
  Share after = repaired && repaired->steps->len > 0 ? sum_nodes(repaired, nodes) : before;
  if (memcmp(before.n_steps, after.n_steps, sizeof before.n_steps) != 0)
    return subtract(before, after, TRUE);
  ours.ms = MIN(ours.ms, before.time.median);
  ours.is_noise |= ours.ms == 0;
  return ours;
}

gboolean
qs_runs_differ(const QsRunProfile *a, const QsRunProfile *b)
{
  return fabs(a->latency_ms - b->latency_ms) > a->spread_ms + b->spread_ms;
}

double
qs_profile_repair_saving(const QsProfile *profile)
{
  const QsRunProfile *before = qs_profile_deployed(profile);
  const QsRunProfile *after = qs_profile_run(profile, &qs_run_repaired);

  return after && qs_runs_differ(before, after) ? MAX(before->latency_ms - after->latency_ms, 0)
                                                : 0;
}
