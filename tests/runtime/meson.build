runtime_test_deps = [runtime_dep, support_dep]
runtime_fixture = static_library('qs-runtime-fixture', 'fixture.c', dependencies: runtime_test_deps)

foreach name : ['cores', 'integer', 'malformed', 'mutants', 'operator-list', 'packing', 'phases', 'plan', 'view']
  exe = executable(
    'test-' + name,
    'test-' + name + '.c',
    link_with: [runtime_fixture, formats_test_lib],
    dependencies: runtime_test_deps,
  )
  env = test_env
  # The sanitizers see an overrun only in the scalar set.
  if name == 'malformed' and get_option('b_sanitize') != 'none'
    env.set('QS_ISA', 'scalar')
  endif
  test('runtime-' + name, exe, env: env, protocol: 'tap', suite: 'runtime')
endforeach
