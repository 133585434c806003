/* What every long call shares: errors, cancellation and progress. */
#pragma once

#include <gio/gio.h>

#define QS_ERROR (qs_error_quark())

/* Cancellation is G_IO_ERROR_CANCELLED. Messages are whole sentences for the user. */
typedef enum {
  QS_ERROR_FILE,         /* cannot be read or written, or is not of the expected format */
  QS_ERROR_MODEL,        /* the graph breaks the rules of ONNX */
  QS_ERROR_UNSUPPORTED,  /* valid, but we cannot run it */
  QS_ERROR_DATA,         /* the samples do not fit the model */
  QS_ERROR_CONFIG,       /* the config does not fit the model */
  QS_ERROR_UNCALIBRATED, /* INT8 was asked for, and there are no ranges */
  QS_ERROR_REFUSED,      /* the engine's runtime does not load or run the model */
  QS_ERROR_ENGINE,       /* the engine is not there, has crashed, or does not answer */
} QsError;

GQuark qs_error_quark(void);
void qs_set_error(GError **error, QsError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same as a value to return. They are macros so that the compiler knows that value. */
#define QS_FAIL(...) (qs_set_error(__VA_ARGS__), FALSE)
#define QS_FAIL_NULL(...) (qs_set_error(__VA_ARGS__), NULL)

/* Called on the working thread. @stage is translated text, valid during the call. */
typedef void (*QsProgressFunc)(double fraction, const char *stage, gpointer user_data);

/* Every member may be NULL, and so may a QsJob pointer. */
typedef struct {
  GCancellable *cancellable;
  QsProgressFunc progress;
  gpointer user_data;
} QsJob;

/* Returns FALSE, with @error set, once the job is cancelled. */
gboolean qs_job_check(const QsJob *job, GError **error);

/* Reports progress, then does as qs_job_check(). */
gboolean qs_job_report(const QsJob *job, double fraction, const char *stage, GError **error);

/* A part of a job, with progress from 0 to 1 of its own. */
typedef struct {
  QsJob job;
  const QsJob *whole;
  double start;
  double end;
} QsSubJob;

/* Returns: (transfer none): the job in @part */
const QsJob *qs_sub_job_init(QsSubJob *part, const QsJob *whole, double start, double end);
