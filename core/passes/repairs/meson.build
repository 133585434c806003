passes_sources += files(
  'declarations.c',
  'pairs.c',
  'repairs.c',
  'uint8.c',
  'weights.c',
)
