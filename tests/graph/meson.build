foreach name : ['graph', 'macs', 'numbers', 'rules']
  test(
    name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: [support_dep, config_dep]),
    env: test_env,
    protocol: 'tap',
    suite: 'graph',
  )
endforeach
