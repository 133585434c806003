#include "core/config/judge-options.h"

void
qs_judge_options_merge(QsJudgeOptions *options, const QsJudgeOptions *overrides)
{
  if (overrides->boxes)
    options->boxes = overrides->boxes;
  if (overrides->outputs) {
    g_strfreev(options->outputs);
    options->outputs = g_strdupv(overrides->outputs);
  }
  if (overrides->budgets) {
    g_clear_pointer(&options->budgets, g_array_unref);
    options->budgets = g_array_copy(overrides->budgets);
  }
}

void
qs_judge_options_clear(QsJudgeOptions *options)
{
  options->boxes = NULL;
  g_clear_pointer(&options->outputs, g_strfreev);
  g_clear_pointer(&options->budgets, g_array_unref);
}

static gboolean
have_same_budgets(const QsJudgeOptions *a, const QsJudgeOptions *b)
{
  for (guint i = 0;; i++) {
    const QsBudgetEntry *first = qs_judge_options_budget(a, i);
    const QsBudgetEntry *second = qs_judge_options_budget(b, i);
    if (!first || !second)
      return first == second;
    if (first->metric != second->metric || first->value != second->value)
      return FALSE;
  }
}

gboolean
qs_judge_options_equal(const QsJudgeOptions *a, const QsJudgeOptions *b)
{
  return a->boxes == b->boxes && have_same_budgets(a, b) &&
         (a->outputs && b->outputs
              ? g_strv_equal((const char *const *)a->outputs, (const char *const *)b->outputs)
              : a->outputs == b->outputs);
}

void
qs_judge_options_add_budget(QsJudgeOptions *options, const char *metric, const char *value,
                            guint line)
{
  const QsBudgetEntry entry = {g_intern_string(metric), g_intern_string(value), line};

  if (!options->budgets)
    options->budgets = g_array_new(FALSE, FALSE, sizeof entry);
  g_array_append_val(options->budgets, entry);
}
