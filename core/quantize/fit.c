#include "core/quantize/fit.h"

#include "core/quantize/apply.h"

static guint
drop_lost_repairs(const QsGraph *source, QsConfig *config)
{
  guint before = config->repairs->len;

  for (guint i = before; i-- > 0;) {
    const QsRepairChoice *repair = g_ptr_array_index(config->repairs, i);
    if (!qs_graph_find_value(source, repair->tensor))
      qs_config_remove_repair(config, repair->kind, repair->tensor);
  }
  return before - config->repairs->len;
}

/* Only the quantizer knows its obstacles. Its other failures are for whoever applies the config. */
static guint
drop_refused_choices(const QsGraph *source, QsConfig *config, QsEvaluator evaluate,
                     const QsJob *job)
{
  g_autoptr(GPtrArray) refused = g_ptr_array_new_with_free_func(g_free);
  QsApplyOptions aids = {.evaluate = evaluate, .is_sketch = TRUE, .refused = refused};
  QsConfigured *sketch = qs_apply_config(source, config, &aids, job, NULL);

  g_clear_pointer(&sketch, qs_configured_free);
  for (guint i = refused->len; i-- > 0;)
    qs_config_unset_node(config, g_ptr_array_index(refused, i));
  return refused->len;
}

QsMisfits
qs_fit_config(const QsGraph *source, QsConfig *config, QsEvaluator evaluate, const QsJob *job)
{
  guint n_gone = 0;
  guint count = qs_config_drop_misfits(config, source, &n_gone) + drop_lost_repairs(source, config);

  if (config->nodes->len > 0)
    count += drop_refused_choices(source, config, evaluate, job);
  return (QsMisfits){n_gone, count - n_gone};
}
