/* Which of two models is faster, and by how much. A machine's speed drifts, so they take turns, and
 * only the times of neighbouring turns are compared. */
#pragma once

#include "core/engines/engine.h"

typedef struct {
  double first_ms;
  double speed_up; /* the first one's time over the second's */
  double error;    /* the standard error of that, as a share of it */
} QsRace;

/* Goes on until the error is under @wanted_error, or for about @max_ms if that comes first. Both
 * sessions may be the same. */
gboolean qs_race_sessions(QsEngineSession *first, QsEngineSession *second, GPtrArray *feeds,
                          double wanted_error, double max_ms, QsRace *race, const QsJob *job,
                          GError **error);
