/* What a config says of how the model's outputs are judged. core/metrics gives it its meaning. */
#pragma once

#include <glib.h>

/* Both texts are interned, and as the user wrote them. */
typedef struct {
  const char *metric;
  const char *value;
  guint line; /* in the config's file, or 0 */
} QsBudgetEntry;

/* Zeroed, it says nothing. */
typedef struct {
  const char *boxes; /* (nullable), interned: the layout of a detector's outputs */
  GStrv outputs;     /* (nullable): the names of those that count */
  GArray *budgets;   /* (nullable): of QsBudgetEntry */
} QsJudgeOptions;

/* Copies what is set in @overrides. */
void qs_judge_options_merge(QsJudgeOptions *options, const QsJudgeOptions *overrides);
void qs_judge_options_clear(QsJudgeOptions *options);
gboolean qs_judge_options_equal(const QsJudgeOptions *a, const QsJudgeOptions *b);

void qs_judge_options_add_budget(QsJudgeOptions *options, const char *metric, const char *value,
                                 guint line);

/* Returns: (nullable) (transfer none): NULL past the last */
static inline const QsBudgetEntry *
qs_judge_options_budget(const QsJudgeOptions *options, guint index)
{
  return options->budgets && index < options->budgets->len
             ? &g_array_index(options->budgets, QsBudgetEntry, index)
             : NULL;
}
