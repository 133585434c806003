"""The Python behind the scripts in tools/."""

import os

# ONNX Runtime uploads usage data unless this is set before it is loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
