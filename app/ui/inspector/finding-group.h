/* The findings that share a title and a severity: a card that opens to a list of them. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_FINDING_GROUP (qs_finding_group_get_type())
G_DECLARE_FINAL_TYPE(QsFindingGroup, qs_finding_group, QS, FINDING_GROUP, AdwBin)

/* @findings: of QsFinding, at least one, from the session's inspection. Returns: floating */
QsFindingGroup *qs_finding_group_new(QsSession *session, GPtrArray *findings);

/* For a GPtrArray of them: the more severe first, then the one with the higher measured cost. */
int qs_finding_group_compare(gconstpointer first, gconstpointer second);
const char *qs_finding_group_get_title(QsFindingGroup *self);
gboolean qs_finding_group_get_expanded(QsFindingGroup *self);
void qs_finding_group_set_expanded(QsFindingGroup *self, gboolean expanded);
/* Highlights it while it names the node at the session's cursor. */
void qs_finding_group_follow_selection(QsFindingGroup *self);
