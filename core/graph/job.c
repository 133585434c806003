#include "core/graph/job.h"

G_DEFINE_QUARK(qs - error - quark, qs_error)

gboolean
qs_job_check(const QsJob *job, GError **error)
{
  return !job || !g_cancellable_set_error_if_cancelled(job->cancellable, error);
}

gboolean
qs_job_report(const QsJob *job, double fraction, const char *stage, GError **error)
{
  if (job && job->progress)
    job->progress(CLAMP(fraction, 0.0, 1.0), stage, job->user_data);
  return qs_job_check(job, error);
}

static void
report_part(double fraction, const char *stage, gpointer user_data)
{
  const QsSubJob *part = user_data;

  qs_job_report(part->whole, part->start + fraction * (part->end - part->start), stage, NULL);
}

const QsJob *
qs_sub_job_init(QsSubJob *part, const QsJob *whole, double start, double end)
{
  *part = (QsSubJob){{whole ? whole->cancellable : NULL, report_part, part}, whole, start, end};
  return &part->job;
}

void
qs_set_error(GError **error, QsError code, const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(QS_ERROR, (int)code, format, arguments));
  va_end(arguments);
}
