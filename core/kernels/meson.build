kernel_deps = [
  dependency('libcpuinfo'),
  cc.find_library('pthreadpool', has_headers: 'pthreadpool.h'),
  dependency('threads'),
  m_dep,
]
# Kernels are optimised in every build: they rely on inlining, and models are slow without.
kernel_options = ['optimization=3']

kernel_sets = [
  static_library(
    'qs-kernels-scalar',
    files(
      'scalar/elementwise.c',
      'scalar/gemm.c',
      'scalar/image.c',
      'scalar/quantize.c',
      'scalar/rows.c',
      'scalar/saturation.c',
      'scalar/set.c',
    ),
    include_directories: root_inc,
    override_options: kernel_options,
  ),
]
kernel_set_args = []

if host_machine.cpu_family() == 'x86_64'
  kernel_set_args += '-DQS_HAVE_AVX2'
  kernel_sets += static_library(
    'qs-kernels-avx2',
    files(
      'avx2/depthwise.c',
      'avx2/elementwise.c',
      'avx2/epilogue.c',
      'avx2/gemm.c',
      'avx2/image.c',
      'avx2/quantize.c',
      'avx2/rows.c',
      'avx2/saturation.c',
      'avx2/set.c',
    ),
    c_args: ['-mavx2', '-mfma', '-mf16c'],
    include_directories: root_inc,
    override_options: kernel_options,
  )
endif

kernels_lib = static_library(
  'qs-kernels',
  files('dispatch.c', 'gemm.c', 'pack.c', 'parallel.c'),
  c_args: kernel_set_args,
  link_with: kernel_sets,
  include_directories: root_inc,
  dependencies: kernel_deps,
  override_options: kernel_options,
)

kernels_dep = declare_dependency(
  link_with: kernels_lib,
  include_directories: root_inc,
  dependencies: kernel_deps,
)
