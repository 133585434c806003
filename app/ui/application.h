/* The command line, and a window for it. Each run is a process of its own. */
#pragma once

#include <adwaita.h>

#define QS_TYPE_APPLICATION (qs_application_get_type())
G_DECLARE_FINAL_TYPE(QsApplication, qs_application, QS, APPLICATION, AdwApplication)

/* Returns: (transfer full) */
QsApplication *qs_application_new(void);
