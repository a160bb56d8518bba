"""Attributes of segmented objects. Every subscriber imports this file, so it imports nothing of ours."""

import os
from pkgutil import extend_path

__version__ = "0.2.0"  # as in package.xml

# A source tree must not hide the generated attr_perception.msg.
__path__ = extend_path(__path__, __name__)

# huggingface_hub's HTTP client overflows on a time-out of weeks, and then downloads nothing.
if len(os.environ.get("HF_HUB_ETAG_TIMEOUT", "")) > 6:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "999999"
