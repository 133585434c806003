passes_sources += files(
  'constants.c',
  'decide.c',
  'precision.c',
  'quantize.c',
  'retype.c',
  'unquantize.c',
)
