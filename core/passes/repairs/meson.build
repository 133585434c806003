passes_sources += files(
  'batch-norm.c',
  'clamps.c',
  'declarations.c',
  'pairs.c',
  'products.c',
  'repairs.c',
  'rescale.c',
  'shield.c',
  'site.c',
  'uint8.c',
  'weights.c',
)
