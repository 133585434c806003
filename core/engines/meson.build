engines_deps = [samples_dep, runtime_dep]

engines_lib = static_library(
  'qs-engines',
  files(
    'builtin.c',
    'choice.c',
    'engine.c',
    'layout-causes.c',
    'placement.c',
    'runner.c',
    'timing.c',
    'turns.c',
  ),
  dependencies: engines_deps,
)

engines_dep = declare_dependency(link_with: engines_lib, dependencies: engines_deps)
