"""Side-by-side measurements of Quantscope and ONNX Runtime."""
