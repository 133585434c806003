version: 1
target: ort-x64
default: keep
repairs:
  uint8:
    - relu
