foreach name : ['fold', 'geometry', 'layout']
  test(
    name,
    executable(
      'test-' + name,
      files('test-' + name + '.c', 'checks.c'),
      dependencies: [diagram_dep, formats_dep, support_dep],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'diagram',
  )
endforeach
