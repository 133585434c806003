quantize_deps = [targets_dep]

quantize_lib = static_library(
  'qs-quantize',
  files(
    'apparent.c',
    'apply.c',
    'balance.c',
    'borders.c',
    'decide.c',
    'dynamic.c',
    'encodings.c',
    'exact.c',
    'fit.c',
    'halves.c',
    'hazards.c',
    'integer-forms.c',
    'layers.c',
    'lost-clamps.c',
    'nested.c',
    'placement.c',
    'quantize.c',
    'quantizer.c',
    'retype.c',
    'shield.c',
    'unquantize.c',
    'numerics/factors.c',
    'numerics/filters.c',
    'numerics/methods.c',
    'numerics/reference.c',
    'numerics/rounding.c',
    'numerics/stored-weights.c',
  ),
  dependencies: quantize_deps,
)

quantize_dep = declare_dependency(link_with: quantize_lib, dependencies: quantize_deps)
