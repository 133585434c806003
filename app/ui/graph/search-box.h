/* The field that finds nodes, and steps from one to the next. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_SEARCH_BOX (qs_search_box_get_type())
G_DECLARE_FINAL_TYPE(QsSearchBox, qs_search_box, QS, SEARCH_BOX, QsPane)

/* Takes the keyboard. */
void qs_search_box_start(QsSearchBox *self);
void qs_search_box_select_matches(QsSearchBox *self);
