analysis_deps = [formats_dep, passes_dep, runtime_dep]

analysis_lib = static_library(
  'qs-analysis',
  files(
    'accuracy.c',
    'calibrate.c',
    'cause-texts.c',
    'causes.c',
    'data-checks.c',
    'export.c',
    'faults.c',
    'imported-profile.c',
    'inspect.c',
    'latency.c',
    'matching.c',
    'node-errors.c',
    'pitfalls.c',
    'probes.c',
    'profile-costs.c',
    'profile-files.c',
    'profile.c',
    'repair.c',
    'run.c',
    'runner.c',
    'saturation-check.c',
    'saturation.c',
    'statistics.c',
    'status.c',
    'timing.c',
    'tuned-model.c',
  ),
  dependencies: analysis_deps,
)

analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: analysis_deps)
