"""Model files, and ONNX Runtime sessions over them."""
