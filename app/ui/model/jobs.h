/* The calls into the core that are under way, each on a thread with its own copy of the project. */
#pragma once

#include "app/ui/model/document.h"
#include "app/ui/model/result.h"
#include "app/ui/model/work.h"

/* The long jobs. One runs at a time, so that none disturbs another's timing. */
typedef enum {
  QS_ACTIVITY_NONE,
  QS_ACTIVITY_CALIBRATING,
  QS_ACTIVITY_CONNECTING, /* to an engine */
  QS_ACTIVITY_PROFILING,
  QS_ACTIVITY_EXPORTING,
  QS_ACTIVITY_PREVIEWING,
  QS_ACTIVITY_PROBING,   /* the sensitivity */
  QS_ACTIVITY_REVIEWING, /* the samples */
  QS_ACTIVITY_TUNING,
} QsActivity;

/* What a job works on. */
typedef struct {
  QsProject project;
  char *path;       /* (nullable) */
  gpointer request; /* (nullable): whatever else it needs */
} QsTask;

/* Only @run is required. */
typedef struct {
  /* On the thread. Returns: (nullable) (transfer full) */
  gpointer (*run)(const QsTask *task, const QsJob *job, GError **error);
  /* On the main thread, unless it failed or was abandoned. @result is freed after it. */
  void (*accept)(gpointer owner, const QsTask *task, gpointer result);
  GDestroyNotify free_result;
  GDestroyNotify free_request;
  const char *failure;    /* a heading, not yet translated */
  gboolean fails_quietly; /* with an alert, not a dialog: the user did not ask for it */
  const char *signal;     /* to emit once all have heard of its result */

  QsInputs inputs; /* it is abandoned when one of these changes, or the model */
  gboolean outlives_model;
  gboolean is_unnoticed; /* nothing waits for it */

  QsActivity activity;
  /* Takes in a partial result. An activity that has some still ends in @accept if cancelled. */
  void (*accept_posted)(gpointer owner, gpointer item);
} QsJobType;

typedef struct {
  QsActivity activity;
  double fraction;
  double seconds_left; /* NAN if there is no telling */
  char *stage;         /* (nullable) */
} QsJobProgress;

typedef struct QsJobs QsJobs;

/* What every other part of a session works with. All is borrowed. */
typedef struct {
  QsNotifier *notifier;
  QsDocument *document;
  const QsProject *project; /* the document's */
  QsJobs *jobs;
} QsContext;

/* Returns: (transfer full) */
QsJobs *qs_jobs_new(QsNotifier *notifier, const QsProject *project);
void qs_jobs_free(QsJobs *self);
void qs_jobs_follow(QsJobs *self, guint changes);

/* Abandons the job of that @type, if there is one. An activity needs none to be running.
 * @type: static. @path: (nullable). @request: (nullable) (transfer full) */
void qs_jobs_start(QsJobs *self, const QsJobType *type, gpointer owner, const char *path,
                   gpointer request);
/* Returns: (nullable) (transfer none) */
const QsTask *qs_jobs_find(const QsJobs *self, const QsJobType *type);
/* Its result never arrives. */
void qs_jobs_abandon(QsJobs *self, const QsJobType *type);
/* Abandons all, and tells nobody. */
void qs_jobs_stop(QsJobs *self);
void qs_jobs_cancel_activity(QsJobs *self);

/* Whether a file is being read, or something that is shown is being renewed. */
gboolean qs_jobs_are_settling(const QsJobs *self);
/* Each is of the activity, and returns: (transfer none) */
const QsJobProgress *qs_jobs_get_progress(const QsJobs *self);
QsWork *qs_jobs_get_work(const QsJobs *self);
