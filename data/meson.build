i18n = import('i18n')

# Copied into the build folder too, where the program looks for it before it is installed.
example_files = []
foreach name : [
  'README.md',
  'fashion.fp32.onnx',
  'fashion.labels.npy',
  'fashion.qdq-s8.onnx',
  'fashion.samples.npz',
]
  example_files += import('fs').copyfile(
    'example' / name,
    install: true,
    install_dir: get_option('datadir') / 'quantscope' / 'example',
  )
endforeach

if get_option('gui').disabled()
  subdir_done()
endif

install_data(app_id + '.svg', install_dir: get_option('datadir') / 'icons/hicolor/scalable/apps')

desktop_file = i18n.merge_file(
  input: app_id + '.desktop.in',
  output: app_id + '.desktop',
  type: 'desktop',
  po_dir: meson.project_source_root() / 'po',
  install: true,
  install_dir: get_option('datadir') / 'applications',
)

desktop_validator = find_program('desktop-file-validate', required: false)
if desktop_validator.found()
  test('desktop-file', desktop_validator, args: desktop_file, suite: 'data')
endif
