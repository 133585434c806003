"""Real models, float and quantized, with real samples."""
