formats_test_lib = static_library(
  'qs-formats-test',
  files('scratch.c', 'wire.c'),
  dependencies: graph_dep,
)

foreach name : ['config', 'config-edit', 'labels', 'onnx-read', 'onnx-write', 'samples', 'text']
  test(
    name,
    executable(
      'test-' + name,
      'test-' + name + '.c',
      link_with: formats_test_lib,
      dependencies: [samples_dep, support_dep],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'formats',
  )
endforeach

test(
  'interrupted',
  executable(
    'test-interrupted',
    'test-interrupted.c',
    link_with: formats_test_lib,
    link_args: ['-Wl,--wrap=rename', '-Wl,--wrap=fsync', '-Wl,--wrap=flock'],
    dependencies: samples_dep,
  ),
  env: test_env,
  protocol: 'tap',
  suite: 'formats',
)
