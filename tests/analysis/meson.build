foreach name : ['comparison', 'metrics', 'pipeline', 'quantizer', 'steady-run', 'tuning']
  test(
    name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: [analysis_dep, support_dep]),
    env: test_env,
    protocol: 'tap',
    suite: 'analysis',
    timeout: 120,
  )
endforeach

executable('bench-edits', 'bench-edits.c', dependencies: analysis_dep)
