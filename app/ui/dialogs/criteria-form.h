/* Asks how a model is to be judged: by which metrics and budgets, and on which outputs. */
#pragma once

#include <adwaita.h>

#include "app/ui/model/session.h"

#define QS_TYPE_CRITERIA_FORM (qs_criteria_form_get_type())
G_DECLARE_FINAL_TYPE(QsCriteriaForm, qs_criteria_form, QS, CRITERIA_FORM, AdwBin)

/* Fills it from @session, which must have samples. It must be in a dialog of qs_ask_to_apply(),
 * whose button it enables. @needs_budget: there must be one */
void qs_criteria_form_set_up(QsCriteriaForm *self, QsSession *session, gboolean needs_budget);
/* Puts the budgets and outputs in the config, as one step to undo, and the rest in the project.
 * Returns: all metrics, with the budgets first */
QsCriteria qs_criteria_form_apply(QsCriteriaForm *self);

/* The form in a dialog of its own. */
void qs_show_metrics_dialog(GtkWindow *parent, QsSession *session);
