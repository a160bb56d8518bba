"""The model folder and the runtimes that execute its two graphs."""

import os

# ONNX Runtime reports usage to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
