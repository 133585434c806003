/* One metric in a form: a check button, and a field for its budget. */
#pragma once

#include <gtk/gtk.h>

#include "core/metrics/judge.h"

/* The grid owns the widgets. */
typedef struct {
  const QsMetric *metric;
  GtkWidget *check, *relation, *field, *unit;
} QsMetricRow;

/* Shows what @criteria say of @metric. @proposes_budget: if they do not have it */
void qs_metric_row_attach(QsMetricRow *row, const QsMetric *metric, const QsCriteria *criteria,
                          gboolean proposes_budget, GtkGrid *grid, int place);
/* One that is not offered is hidden, and not chosen. */
void qs_metric_row_set_offered(const QsMetricRow *row, gboolean is_offered);
gboolean qs_metric_row_is_chosen(const QsMetricRow *row);
/* Marks the field if it is wrong. @budget: (out): NAN for an empty field */
gboolean qs_metric_row_read_budget(const QsMetricRow *row, double *budget);
