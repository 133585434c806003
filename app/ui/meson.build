gtk_dep = dependency('gtk4', version: '>= 4.8', required: get_option('gui'))
adwaita_dep = dependency('libadwaita-1', version: '>= 1.2', required: get_option('gui'))
has_gui = gtk_dep.found() and adwaita_dep.found()
if not has_gui
  subdir_done()
endif

toolkit_dep = declare_dependency(
  dependencies: [gtk_dep, adwaita_dep],
  compile_args: [
    '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8',
    '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
    '-DADW_VERSION_MIN_REQUIRED=ADW_VERSION_1_2',
    '-DADW_VERSION_MAX_ALLOWED=ADW_VERSION_1_2',
  ],
)
ui_deps = [toolkit_dep, view_dep]

ui_resources = gnome.compile_resources(
  'qs-resources',
  'quantscope.gresource.xml',
  source_dir: ['.', meson.project_source_root() / 'data'],
)

ui_lib = static_library(
  'qs-ui',
  files(
    'accuracy-pane.c',
    'activity-bar.c',
    'application.c',
    'canvas-input.c',
    'canvas-selection.c',
    'canvas.c',
    'chart.c',
    'config-pane.c',
    'dialogs.c',
    'draft.c',
    'example.c',
    'file-watch.c',
    'finding-group.c',
    'findings-pane.c',
    'glance-label.c',
    'graph-pane.c',
    'history.c',
    'inspector-changes.c',
    'inspector-model.c',
    'inspector-results.c',
    'inspector.c',
    'minimap.c',
    'node-list.c',
    'nodes-pane.c',
    'option-grid.c',
    'pane.c',
    'plot-paint.c',
    'plot.c',
    'preview-dialog.c',
    'profile-pane.c',
    'profile-table.c',
    'repair-buttons.c',
    'repair-list.c',
    'results-pane.c',
    'search-box.c',
    'sensitivity-pane.c',
    'session-analysis.c',
    'session-choose.c',
    'session-config.c',
    'session-drafts.c',
    'session-files.c',
    'session-glance.c',
    'session-picture.c',
    'session-profile-files.c',
    'session-repairs.c',
    'session-saving.c',
    'session-side.c',
    'session-tensor.c',
    'session-tuning.c',
    'session-view.c',
    'session-watch.c',
    'session.c',
    'settings.c',
    'side-pane.c',
    'tensor-card.c',
    'theme.c',
    'timeline-pane.c',
    'trade-off-pane.c',
    'tune-dialog.c',
    'value-row.c',
    'widgets.c',
    'window-actions.c',
    'window-commands.c',
    'window-drop.c',
    'window-export.c',
    'window-files.c',
    'window-memory.c',
    'window-prompt.c',
    'window-target.c',
    'window-view.c',
    'window.c',
    'work.c',
  ),
  dependencies: ui_deps,
)

# The resources are compiled into each program: nothing would pull them out of a library.
ui_dep = declare_dependency(link_with: ui_lib, sources: ui_resources, dependencies: ui_deps)

quantscope = executable('quantscope', 'main.c', dependencies: ui_dep, install: true)
