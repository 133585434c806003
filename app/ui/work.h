/* One call into the core, on a thread of its own. */
#pragma once

#include "core/analysis/export.h"
#include "core/analysis/profile.h"

typedef struct QsWork QsWork;

/* What a call may read. A work holds its own copies, so the session is free to move on. Every
 * pointer may be NULL. */
typedef struct {
  char *path;
  QsModel *model;
  QsConfig *config;
  QsProfileOptions options;
  gboolean folded;
  QsConfig *candidate; /* the config with repairs to try */
  QsExportForm form;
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

const QsWorkInput *qs_work_get_input(const QsWork *work);
/* Returns: (nullable) (transfer full): the stage that it last reported */
char *qs_work_dup_progress(QsWork *work, double *fraction);

/* @copy: (out caller-allocates) */
void qs_work_input_copy(const QsWorkInput *input, QsWorkInput *copy);
void qs_work_input_clear(QsWorkInput *input);
