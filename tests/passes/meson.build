foreach name : ['builtin', 'fit', 'openvino', 'precisions', 'targets']
  test(
    name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: [quantize_dep, runtime_dep, support_dep]),
    env: test_env,
    protocol: 'tap',
    suite: 'passes',
  )
endforeach
