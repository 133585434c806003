passes_sources += files(
  'declarations.c',
  'pairs.c',
  'repairs.c',
  'saturation.c',
  'uint8.c',
  'weights.c',
)
