metrics_deps = [samples_dep, runtime_dep]

metrics_lib = static_library(
  'qs-metrics',
  files(
    'agreement.c',
    'class-rows.c',
    'command.c',
    'continuation.c',
    'cosine.c',
    'decisions.c',
    'drop.c',
    'evaluation.c',
    'generation.c',
    'judge.c',
    'kl.c',
    'map-drop.c',
    'mean.c',
    'metric.c',
    'output-error.c',
    'output-roles.c',
    'perplexity-rise.c',
    'sqnr.c',
    'boxes/average-precision.c',
    'boxes/box-noise.c',
    'boxes/overlap.c',
    'boxes/reader.c',
  ),
  dependencies: metrics_deps,
)

metrics_dep = declare_dependency(link_with: metrics_lib, dependencies: metrics_deps)
