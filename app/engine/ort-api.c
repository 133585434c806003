#include "system.h"

#include "ort-api.h"

Ort ort;

bool
ort_check(OrtStatus *status)
{
  if (!status)
    return true;
  fail(QS_FAILURE_REFUSED, "%s", OrtGetErrorMessage(status));
  OrtReleaseStatus(status);
  return false;
}
