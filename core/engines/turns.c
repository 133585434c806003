#include "core/engines/turns.h"

#include <math.h>

#define MIN_TURNS 4
#define MAX_TURNS 256
/* A turn is long enough for its median to be that of a model with warm caches. */
#define TURN_MS 20.0
#define MIN_RUNS 2
#define MAX_RUNS 200
/* A run this long has filled the caches and woken its threads early on. */
#define LONG_RUN_MS 100.0
/* From half the interquartile range of normal numbers to the standard error of their median. */
#define SPREAD_TO_ERROR 1.86

/* @latency_ms: (inout): that of the last turn; 0 before the first */
static gboolean
take_turn(QsEngineSession *session, GPtrArray *feeds, double *latency_ms, const QsJob *job,
          GError **error)
{
  double run_ms[MAX_RUNS];
  guint count = *latency_ms == 0 || *latency_ms > LONG_RUN_MS
                    ? 1
                    : (guint)CLAMP(TURN_MS / *latency_ms, MIN_RUNS, MAX_RUNS);
  guint first = count > 1;

  if (!qs_engine_session_time(session, feeds, count, run_ms, job, error))
    return FALSE;
  *latency_ms = fmax(qs_summarize(run_ms + first, count - first).median, G_MINFLOAT);
  return TRUE;
}

gboolean
qs_race_sessions(QsEngineSession *first, QsEngineSession *second, GPtrArray *feeds,
                 QsRaceEnd *is_over, QsRace *race, const QsJob *job, GError **error)
{
  QsEngineSession *const sessions[] = {first, second};
  double last_ms[2] = {0}, first_ms[MAX_TURNS], ratios[MAX_TURNS], start = qs_now_ms();

  /* Turn 0 is for what a runtime does only once. */
  for (guint turn = 0; turn <= MAX_TURNS; turn++) {
    for (guint i = turn; i < turn + 2; i++)
      if ((i % 2 == 0 || first != second) &&
          !take_turn(sessions[i % 2], feeds, &last_ms[i % 2], job, error))
        return FALSE;
    if (turn == 0)
      continue;
    first_ms[turn - 1] = last_ms[0];
    ratios[turn - 1] = first == second ? 1 : last_ms[0] / last_ms[1];

    QsSummary ratio = qs_summarize(ratios, turn);
    *race = (QsRace){qs_summarize(first_ms, turn).median, ratio.median,
                     SPREAD_TO_ERROR * ratio.spread / ratio.median / sqrt(turn)};
    if (turn >= MIN_TURNS && is_over(race, turn, qs_now_ms() - start))
      break;
  }
  return TRUE;
}
