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
    'application.c',
    'example.c',
    'settings.c',
    'dialogs/dialogs.c',
    'dialogs/preview-dialog.c',
    'dialogs/tune-dialog.c',
    'graph/canvas-input.c',
    'graph/canvas-selection.c',
    'graph/canvas-viewport.c',
    'graph/canvas.c',
    'graph/estimate-label.c',
    'graph/graph-pane.c',
    'graph/minimap.c',
    'graph/search-box.c',
    'graph/side-pane.c',
    'inspector/config-pane.c',
    'inspector/finding-group.c',
    'inspector/findings-pane.c',
    'inspector/inspector-changes.c',
    'inspector/inspector-model.c',
    'inspector/inspector-results.c',
    'inspector/inspector-sections.c',
    'inspector/inspector.c',
    'inspector/nodes-pane.c',
    'inspector/option-grid.c',
    'inspector/repair-buttons.c',
    'inspector/repair-list.c',
    'inspector/tensor-card.c',
    'inspector/value-row.c',
    'model/choose.c',
    'model/document.c',
    'model/exports.c',
    'model/files/autosave.c',
    'model/files/config-reading.c',
    'model/files/config-store.c',
    'model/files/draft.c',
    'model/files/file-watch.c',
    'model/files/model-file.c',
    'model/files/reference-file.c',
    'model/files/sample-files.c',
    'model/jobs.c',
    'model/notifier.c',
    'model/repair-preview.c',
    'model/result.c',
    'model/results/auto-calibration.c',
    'model/results/live-estimate.c',
    'model/results/results.c',
    'model/results/tuning-run.c',
    'model/session.c',
    'model/state.c',
    'model/view/graph-view.c',
    'model/view/open-tensor.c',
    'model/view/side-view.c',
    'model/work.c',
    'results/accuracy-pane.c',
    'results/chart.c',
    'results/profile-pane.c',
    'results/profile-table.c',
    'results/results-pane.c',
    'results/sensitivity-pane.c',
    'results/timeline-pane.c',
    'results/trade-off-pane.c',
    'widgets/menu.c',
    'widgets/node-list.c',
    'widgets/pane.c',
    'widgets/plot-paint.c',
    'widgets/plot.c',
    'widgets/precision-controls.c',
    'widgets/theme.c',
    'widgets/widgets.c',
    'window/activity-bar.c',
    'window/window-actions.c',
    'window/window-commands.c',
    'window/window-drop.c',
    'window/window-export.c',
    'window/window-files.c',
    'window/window-keys.c',
    'window/window-memory.c',
    'window/window-menus.c',
    'window/window-prompt.c',
    'window/window-target.c',
    'window/window-view.c',
    'window/window.c',
  ),
  dependencies: ui_deps,
)

# The resources are compiled into each program: nothing would pull them out of a library.
ui_dep = declare_dependency(link_with: ui_lib, sources: ui_resources, dependencies: ui_deps)

quantscope = executable('quantscope', 'main.c', dependencies: ui_dep, install: true)
