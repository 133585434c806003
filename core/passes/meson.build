passes_dep = declare_dependency(dependencies: graph_dep)
