passes_sources += files(
  'conv-add.c',
  'lookup.c',
  'movement.c',
  'select.c',
  'target.c',
  'winograd.c',
)
