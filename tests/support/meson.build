support_lib = static_library('qs-test-support', 'builder.c', dependencies: graph_dep)
support_dep = declare_dependency(link_with: support_lib, dependencies: graph_dep)
