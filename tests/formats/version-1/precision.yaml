version: 1
target: ort-x64@1.24
default: int8
calibration:
  method: minmax
  file: precision.calibration.npz
rules:
- op: [Softmax, LayerNormalization]
  precision: fp32
- match: "/layer4/*"
  precision: fp16
nodes:
  /conv1/Conv_output_0: fp32
  "191": keep
  !!binary "/w==": fp16
