version: 1
target: ort-x64@1.32
default: keep
calibration:
  file: tuned.calibration.npz
nodes:
  stem: int8
  branch: fp16
  "y": fp16
