/* Findings, as the commands show them. */
#pragma once

#include "app/cli/json.h"
#include "core/analysis/profile/profile.h"

/* The findings that share a title and a severity. */
typedef struct {
  const QsFinding *first;
  GPtrArray *findings; /* of QsFinding */
  GArray *nodes;       /* of QsHandle: those of every finding, with repeats */
} QsFindingGroup;

/* Returns: (transfer full): of QsFindingGroup, in the order of their first findings */
GPtrArray *qs_findings_group(const GPtrArray *findings);

/* The severity, translated. */
const char *qs_severity_label(QsSeverity severity);

void qs_findings_print(const QsGraph *graph, const GPtrArray *findings, gboolean all);
/* @profile: (nullable): gives each finding its cost */
void qs_findings_add_json(const QsGraph *graph, GPtrArray *findings, const QsProfile *profile,
                          JsonBuilder *json);
