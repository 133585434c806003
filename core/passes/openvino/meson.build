passes_sources += files(
  'folded-clamps.c',
  'rules.c',
  'strip.c',
  'target.c',
  'units.c',
)
