passes_sources += files(
  'casts.c',
  'constants.c',
  'decide.c',
  'folded-clamp.c',
  'precision.c',
  'quantize.c',
  'retype.c',
  'unquantize.c',
)
