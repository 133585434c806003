/* A conversation with quantscope-engine, and the words for all that can go wrong in it.
 *
 * A call that fails leaves the link up only if the engine itself reported the failure. */
#pragma once

#include "core/engines/choice.h"
#include "core/engines/frames.h"
#include "core/engines/process.h"

typedef enum {
  QS_PHASE_STARTING,
  QS_PHASE_FINDING,
  QS_PHASE_OPENING,
  QS_PHASE_LOADING,
  QS_PHASE_RUNNING,
} QsLinkPhase;

typedef struct {
  char *via; /* (nullable) */
  guint timeout_s;
  QsProcess *process; /* NULL while it is down */
  guint n_starts;
  const char *machine, *cpu; /* interned */

  /* For messages, and for the default limit on a wait. */
  QsLinkPhase phase;
  const char *subject; /* interned: the runtime's title, or its library while that is opened */

  const QsJob *job; /* during a call */
} QsLink;

/* Down, until it is started. Returns: (transfer full) */
QsLink *qs_link_new(const QsEngineChoice *choice);
void qs_link_free(QsLink *link);

/* Starts a new process, and waits for its greeting. */
gboolean qs_link_start(QsLink *link, const QsJob *job, GError **error);
void qs_link_stop(QsLink *link);

/* A frame is its header and then exactly @size bytes. */
gboolean qs_link_begin(QsLink *link, QsFrameType type, guint64 size, const QsJob *job,
                       GError **error);
gboolean qs_link_write(QsLink *link, const void *data, gsize size, const QsJob *job,
                       GError **error);
/* Both at once. */
gboolean qs_link_send(QsLink *link, QsFrameType type, const GByteArray *fields, const QsJob *job,
                      GError **error);

/* Waits for an answer of at most @max_size to a request for @n_runs, which may be 0. */
gboolean qs_link_receive(QsLink *link, QsFrame *answer, guint64 max_size, guint n_runs,
                         const QsJob *job, GError **error);
/* Once its fields are taken: fails unless they were all there, and no more. */
gboolean qs_link_check(QsLink *link, const QsFrame *answer, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsLink, qs_link_free)
