"""The node's topics, before remapping, and their message classes."""

import importlib
from typing import Any

from attr_perception.errors import InputError

IMAGE, SEGMENTATION, LABELS = "camera/image_raw", "segmentation/instances", "segmentation/labels"
ATTRIBUTES, DEBUG_IMAGE = "attributes", "debug_image"
DIAGNOSTICS, CLOCK = "/diagnostics", "/clock"


def message_class(type_name: str) -> Any:
    package, *_, name = type_name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{type_name} is not installed: install or build {package}, and source it") from error
