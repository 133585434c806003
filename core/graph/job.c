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
