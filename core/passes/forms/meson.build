passes_sources += files(
  'layout.c',
  'to-operators.c',
  'to-qdq.c',
)
