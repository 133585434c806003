#pragma once

#include "app/ui/model/repair-preview.h"

/* Shows what repairs would change, and accepts them if the user agrees. */
void qs_show_preview(GtkWindow *parent, QsSession *session, QsPreview *preview);
