passes_sources = files(
  'decline.c',
  'edit.c',
  'group-fuse.c',
  'group.c',
  'opset.c',
  'pass.c',
  'query.c',
  'target.c',
)

subdir('builtin')
subdir('common')
subdir('forms')
subdir('openvino')
subdir('ort')
subdir('precision')
subdir('repairs')

passes_lib = static_library('qs-passes', passes_sources, dependencies: graph_dep)
passes_dep = declare_dependency(link_with: passes_lib, dependencies: graph_dep)
