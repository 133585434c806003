#include "core/formats/failure.h"

void
qs_set_error(GError **error, QsError code, const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(QS_ERROR, (int)code, format, arguments));
  va_end(arguments);
}
