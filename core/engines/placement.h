/* Which node of a graph each step of a runtime works for. It needs nothing but the list of steps,
 * so it serves an engine's session and a profile from a file alike. */
#pragma once

#include "core/engines/engine.h"

/* What a runtime tells of a step, besides its operator. */
typedef struct {
  const char *name;
  /* The first and the last node that the name points to; QS_NO_HANDLE if it is a new one. */
  QsHandle named, last_named;
  QsType input, output; /* the first of each; QS_TYPE_UNKNOWN if the runtime does not say */
} QsStepClues;

/* The handle in @names for the longest of them that a step's @name starts with, up to a "/" or "_";
 * or QS_NO_HANDLE. */
QsHandle qs_find_step_name(GHashTable *names, const char *name, const char *op);

/* Fills in all but the times of the @count @steps, which have their operators and kernels, and are
 * in the order of the run. */
void qs_place_steps(const QsGraph *graph, const QsStepClues *clues, QsEngineStep *steps,
                    guint count);
