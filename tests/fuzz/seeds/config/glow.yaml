---
FP16NodeInstanceNames: [109, b]
FP32NodeInstanceNames:
  - c
