test(
  'runtimes',
  executable('test-runtimes', 'test-runtimes.c', dependencies: [engines_dep, support_dep]),
  depends: quantscope_engine,
  env: test_env,
  protocol: 'tap',
  suite: 'engines',
  timeout: 120,
)
