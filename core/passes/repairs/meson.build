passes_sources += files(
  'clamps.c',
  'batch-norm.c',
  'declarations.c',
  'pairs.c',
  'repairs.c',
  'saturation.c',
  'uint8.c',
  'weights.c',
)
