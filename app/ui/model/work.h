/* One call, on a thread of its own. */
#pragma once

#include "core/graph/job.h"
#include "core/graph/model.h"

typedef struct QsWork QsWork;

/* @run is called on the thread, and then @done on the main thread, which frees the work. The
 * application does not exit before that. Returns: (transfer none) */
QsWork *qs_work_start(void (*run)(gpointer data, const QsJob *job), void (*done)(gpointer data),
                      gpointer data);
void qs_work_cancel(QsWork *work);

/* For the call, to hand over a partial result. @job: its own. @item: (transfer full) */
void qs_work_post(const QsJob *job, gpointer item, GDestroyNotify free_item);
/* Returns: (nullable) (transfer full): what was posted since the last time */
GPtrArray *qs_work_take_posted(QsWork *work);
/* Returns: (nullable) (transfer full): the stage that it last reported */
char *qs_work_dup_progress(QsWork *work, double *fraction);

/* Drops the reference on a thread, once the main loop's turn is over: it may by then be the last,
 * and a model may be large. @model: (nullable) (transfer full) */
void qs_release_later(QsModel *model);
