# größe
version: 1
reference: ../float.onnx
calibration:
  method: mse # why
  file: r.npz
quantizer: {smoothing: 0.5}
samples:
  mean: [0.1, 0.2, 0.3]
  resize: 4x8
rules:
  - &r
    op: [Add, Mul]
    precision: &p fp16
  - <<: *r
    match: >-
      x*
nodes:
  a: &q
    precision: *p
    percentile: 99
  ? b
  : *q
  !!binary "/w==": int8
repairs:
  uint8:
  - a
  - 'b'
