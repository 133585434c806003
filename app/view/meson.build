view_deps = [project_dep, diagram_dep]

view_lib = static_library(
  'qs-view',
  files(
    'coloring-cards.c',
    'coloring-nets.c',
    'coloring.c',
    'format.c',
    'readings.c',
    'palette.c',
    'program.c',
    'scene.c',
    'search.c',
  ),
  dependencies: view_deps,
)

view_dep = declare_dependency(link_with: view_lib, dependencies: view_deps)
