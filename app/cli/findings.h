/* Findings, as the commands show them. */
#pragma once

#include "app/cli/json.h"
#include "core/analysis/inspect.h"
#include "core/analysis/profile.h"

/* The findings that share a title and a severity. */
typedef struct {
  const QsFinding *first;
  GPtrArray *findings; /* of QsFinding */
  GArray *nodes;       /* of QsHandle: those of every finding, with repeats */
} QsFindingGroup;

/* Returns: (transfer full): of QsFindingGroup, in the order of their first findings */
GPtrArray *qs_findings_group(const QsInspection *inspection);

/* The severity, translated. */
const char *qs_severity_label(QsSeverity severity);

void qs_findings_print(const QsInspection *inspection, gboolean all);
/* @profile: (nullable): gives each finding its cost */
void qs_findings_add_json(const QsInspection *inspection, const QsProfile *profile,
                          JsonBuilder *json);
