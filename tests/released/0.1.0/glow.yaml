FP16NodeInstanceNames:
  - stem
