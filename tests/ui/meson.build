if not has_gui
  subdir_done()
endif

xvfb_run = find_program('xvfb-run', required: false)
if not xvfb_run.found() or not find_program('xdotool', required: false).found()
  warning('The window is not tested without xvfb-run and xdotool')
  subdir_done()
endif

driver_lib = static_library('qs-driver', files('driver.c', 'steps.c'), dependencies: ui_deps)

test_window = executable(
  'test-window',
  files(
    'test-desktop.c',
    'test-reading.c',
    'test-repairs.c',
    'test-tuning.c',
    'test-window.c',
  ),
  link_with: driver_lib,
  dependencies: [ui_dep, support_dep],
)

executable('bench-window', files('bench-window.c'), link_with: driver_lib, dependencies: ui_dep)

# Nothing of the desktop that runs the test may reach it, nor the other way round.
window_env = {
  'G_TEST_SRCDIR': meson.project_source_root(),
  'G_TEST_BUILDDIR': meson.project_build_root(),
  'G_DEBUG': 'fatal-criticals',
  'GDK_BACKEND': 'x11',
  'GDK_SCALE': '1',
  'LANGUAGE': 'en',
  'GTK_A11Y': 'none',
  'GTK_IM_MODULE': 'gtk-im-context-simple',
  'GSETTINGS_BACKEND': 'memory',
  'GIO_USE_VFS': 'local',
  'GIO_USE_VOLUME_MONITOR': 'unix',
  'DBUS_SESSION_BUS_ADDRESS': 'disabled:',
  'XDG_CONFIG_HOME': meson.current_build_dir() / 'config',
  'XDG_DATA_HOME': meson.current_build_dir() / 'data',
  'XDG_STATE_HOME': meson.current_build_dir() / 'state',
  # GLib's table of quarks, GTK's file chooser and GIO leak, with stacks that cannot be told from
  # ours. The test checks instead that each session is finalized, which it is only after every pane.
  'LSAN_OPTIONS': 'detect_leaks=0',
}

runs = [['view/navigate', 'gl']]
foreach group : ['view', 'edit', 'jobs', 'files', 'repairs', 'reading', 'tuning', 'desktop']
  runs += [[group, 'cairo']]
endforeach

foreach run : runs
  test(
    'window-' + (run[1] == 'cairo' ? run[0] : run[1]),
    xvfb_run,
    args: ['-a', '-s', '-screen 0 1440x900x24', test_window, '-p', '/' + run[0]],
    depends: example_files,
    env: window_env + {'GSK_RENDERER': run[1]},
    protocol: 'tap',
    suite: 'ui',
    timeout: 300,
    # Two xvfb-run that start together may pick the same display.
    is_parallel: false,
  )
endforeach
