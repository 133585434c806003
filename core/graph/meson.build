graph_lib = static_library(
  'qs-graph',
  files('dtype.c', 'job.c', 'shape.c'),
  include_directories: root_inc,
  dependencies: [gio_dep, m_dep],
)

graph_dep = declare_dependency(
  link_with: graph_lib,
  include_directories: root_inc,
  dependencies: [gio_dep, m_dep],
)
