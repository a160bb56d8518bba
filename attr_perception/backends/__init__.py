"""The runtimes that execute a model's two graphs."""

import os

# ONNX Runtime reports usage to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
