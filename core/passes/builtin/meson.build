passes_sources += files(
  'attention.c',
  'epilogues.c',
  'lookup.c',
  'movement.c',
  'select.c',
  'target.c',
  'winograd.c',
)
