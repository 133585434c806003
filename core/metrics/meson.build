metrics_lib = static_library(
  'qs-metrics',
  files(
    'agreement.c',
    'decisions.c',
    'drop.c',
    'evaluation.c',
    'mean.c',
    'metric.c',
    'output-error.c',
    'sqnr.c',
  ),
  dependencies: runtime_dep,
)

metrics_dep = declare_dependency(link_with: metrics_lib, dependencies: runtime_dep)
