passes_sources += files(
  'cancel-dq-q.c',
  'fold-constants.c',
  'fold-into-conv.c',
  'fuse-activation.c',
  'fuse-gelu.c',
  'inline.c',
  'matmul-add.c',
  'merge-common.c',
  'remove-no-ops.c',
  'shift.c',
)
