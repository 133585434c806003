#include "app/ui/model/result.h"

/* One config may spell out the target that another leaves to the default. */
static gboolean
have_same_target(const QsConfig *a, const QsConfig *b)
{
  QsTargetChoice first = a->parsed_target, second = b->parsed_target;

  return first.target == second.target && first.version == second.version &&
         first.options == second.options;
}

static gboolean
are_same_engine(const QsEngineChoice *a, const QsEngineChoice *b)
{
  return a == b || (a && b && a->kind == b->kind && g_strcmp0(a->library, b->library) == 0 &&
                    g_strcmp0(a->via, b->via) == 0 && g_strcmp0(a->provider, b->provider) == 0);
}

gboolean
qs_inputs_differ(const QsProject *a, const QsProject *b, QsInputs inputs)
{
  return a->model != b->model || (inputs & QS_INPUT_SAMPLES && a->samples != b->samples) ||
         (inputs & QS_INPUT_CALIBRATING &&
          qs_project_get_calibrating(a) != qs_project_get_calibrating(b)) ||
         (inputs & QS_INPUT_MAX_SAMPLES && a->max_samples != b->max_samples) ||
         (inputs & QS_INPUT_MACHINE &&
          (a->n_threads != b->n_threads || a->emulates_saturation != b->emulates_saturation)) ||
         (inputs & QS_INPUT_ENGINE && !are_same_engine(a->engine, b->engine)) ||
         (inputs & QS_INPUT_REFERENCE &&
          a->config->reference_model != b->config->reference_model) ||
         (inputs & QS_INPUT_CONFIG && !qs_config_equal(a->config, b->config)) ||
         (inputs & QS_INPUT_CRITERIA && !qs_criteria_equal(&a->criteria, &b->criteria)) ||
         (inputs & QS_INPUT_TARGET && !have_same_target(a->config, b->config));
}

void
qs_result_set(QsResult *result, gpointer value, GDestroyNotify free_value,
              const QsProject *made_from)
{
  qs_result_clear(result);
  *result = (QsResult){value, free_value, qs_project_copy(made_from)};
}

void
qs_result_clear(QsResult *result)
{
  if (result->value)
    result->free_value(g_steal_pointer(&result->value));
  qs_project_clear(&result->made_from);
}

gboolean
qs_result_is_stale(const QsResult *result, const QsProject *project, QsInputs inputs)
{
  return result->value && qs_inputs_differ(&result->made_from, project, inputs);
}

gpointer
qs_result_get_current(const QsResult *result, const QsProject *project, QsInputs inputs)
{
  return qs_result_is_stale(result, project, inputs) ? NULL : result->value;
}
