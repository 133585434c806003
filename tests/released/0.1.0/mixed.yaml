version: 1
# The stem is sensitive.
default: int8
calibration:
  file: mixed.calibration.npz
quantizer:
  bias_correction: true
rules:
  - op: [MatMul]
    precision: int8-dynamic
nodes:
  stem: fp16
  branch: {precision: int8, method: mse}
