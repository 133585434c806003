/* One call into the core, on a thread of its own. */
#pragma once

#include "app/ui/model/history.h"
#include "core/analysis/export.h"
#include "core/analysis/profile/profile.h"
#include "core/diagram/diagram.h"

typedef struct QsWork QsWork;

/* What a call may read. A work holds its own references, so the session is free to move on. Every
 * pointer may be NULL. */
typedef struct {
  char *path;
  QsModel *model;
  QsRevision *revision;
  const QsConfig *config; /* the revision's */
  QsProfileOptions options;
  QsProfile *earlier; /* to be timed again beside the config */
  QsFolding folding;
  QsConfig *candidate; /* the config with repairs to try, or with the pins to tune */
  QsExportForm form;
  gpointer request; /* an atomic reference-counted box with whatever else the call needs */
  GDestroyNotify clear_request;
} QsWorkInput;

/* Runs on the thread. Returns: (nullable) (transfer full) */
typedef gpointer (*QsWorkFunc)(const QsWorkInput *input, const QsJob *job, GError **error);
/* Runs on the main thread. The work, @result and @error are freed after it. */
typedef void (*QsWorkDoneFunc)(QsWork *work, gpointer result, const GError *error,
                               gpointer user_data);

/* The application does not exit before the thread has ended.
 * Returns: (transfer none): valid until @done has run or it is abandoned */
QsWork *qs_work_start(const QsWorkInput *input, QsWorkFunc func, GDestroyNotify free_result,
                      QsWorkDoneFunc done, gpointer user_data);
/* Cancels it. Its QsWorkDoneFunc is never called, so a stale result cannot arrive. */
void qs_work_abandon(QsWork *work);

/* Cancels it, yet its QsWorkDoneFunc is called with whatever the call makes of that. */
void qs_work_interrupt(QsWork *work);

/* Calls @release on a thread, once the main loop's turn is over: for a reference that may by then
 * be the last to something large. @data: (nullable) (transfer full) */
void qs_release_later(gpointer data, GDestroyNotify release);

/* For the call, to hand over a partial result. @job: its own. @item: (transfer full) */
void qs_work_post(const QsJob *job, gpointer item, GDestroyNotify free_item);
/* Returns: (nullable) (transfer full): what was posted since the last time */
GPtrArray *qs_work_take_posted(QsWork *work);

const QsWorkInput *qs_work_get_input(const QsWork *work);
/* Returns: (nullable) (transfer full): the stage that it last reported */
char *qs_work_dup_progress(QsWork *work, double *fraction);

/* @copy: (out caller-allocates) */
void qs_work_input_copy(const QsWorkInput *input, QsWorkInput *copy);
void qs_work_input_clear(QsWorkInput *input);
