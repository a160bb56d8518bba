"""The node's topics, before remapping, and their message classes."""

import importlib
from functools import cache
from typing import Any

from attr_perception.errors import InputError

IMAGE, SEGMENTATION, LABELS = "camera/image_raw", "segmentation/instances", "segmentation/labels"
CAMERA_INFO, ODOMETRY = "camera/camera_info", "odometry"
ATTRIBUTES, DEBUG_IMAGE = "attributes", "debug_image"
DIAGNOSTICS, CLOCK = "/diagnostics", "/clock"


def of_camera(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic


def is_installed(type_name: str) -> bool:
    try:
        return bool(message_class(type_name))
    except InputError:
        return False


@cache
def message_class(type_name: str) -> Any:
    package, *_, name = type_name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{type_name} is not installed: install or build {package}, and source it") from error
