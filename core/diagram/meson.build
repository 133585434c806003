diagram_deps = [graph_dep, dependency('pangocairo', version: '>= 1.50')]

diagram_lib = static_library(
  'qs-diagram',
  files(
    'diagram.c',
    'fold.c',
    'index.c',
    'layout-columns.c',
    'layout-edges.c',
    'layout-labels.c',
    'layout-rows.c',
    'look.c',
    'paint.c',
    'skyline.c',
    'viewport.c',
  ),
  dependencies: diagram_deps,
)

diagram_dep = declare_dependency(link_with: diagram_lib, dependencies: diagram_deps)
