#pragma once

#include "app/ui/window/window.h"

/* Shows what repairs would change, and accepts them if the user agrees. */
void qs_show_preview(QsWindow *window, QsPreview *preview);
