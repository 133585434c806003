/* Which of two models is faster, and by how much. A machine's speed drifts, so they take turns, and
 * only the times of neighbouring turns are compared. */
#pragma once

#include "core/engines/engine.h"

typedef struct {
  double first_ms;
  double speed_up; /* the first one's time over the second's */
  double error;    /* the standard error of that, as a share of it */
} QsRace;

/* Says whether @race, after @n_turns and @elapsed_ms, tells enough. */
typedef gboolean QsRaceEnd(const QsRace *race, guint n_turns, double elapsed_ms);

/* Both sessions may be the same. */
gboolean qs_race_sessions(QsEngineSession *first, QsEngineSession *second, GPtrArray *feeds,
                          QsRaceEnd *is_over, QsRace *race, const QsJob *job, GError **error);
