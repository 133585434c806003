passes_sources += files(
  'attention.c',
  'epilogues.c',
  'lookup.c',
  'movement.c',
  'select.c',
  'shortcuts.c',
  'target.c',
)
