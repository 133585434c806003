kernel_fixture = static_library('qs-kernel-fixture', 'fixture.c', dependencies: [kernels_dep, graph_dep])

foreach name : ['exact', 'floats', 'gemm']
  exe = executable(
    'test-' + name,
    'test-' + name + '.c',
    link_with: kernel_fixture,
    dependencies: [kernels_dep, graph_dep],
  )
  test('kernels-' + name, exe, env: test_env, protocol: 'tap', suite: 'kernels')
endforeach
