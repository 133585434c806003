passes_sources += files(
  'clamps.c',
  'double-qdq.c',
  'inline-functions.c',
  'int8-to-uint8.c',
  'propagate-qdq.c',
  'quantize-weights.c',
  'select-movement.c',
  'select-nbits.c',
  'select.c',
  'target.c',
  'unique-dq.c',
  'where-dummy-dq.c',
)
