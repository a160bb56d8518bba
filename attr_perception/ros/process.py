"""Process-wide settings without which large images are slow or get lost. A user's own choice always wins."""

import ctypes
import os
import shutil
from pathlib import Path

from attr_perception.taxonomy import CONFIG

DDS_PROFILE = CONFIG / "large_images.xml"
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# The profile takes 64 MB for each process, which is all that a container has by default.
_LEAST_SHARED_MEMORY = 256 << 20
_MALLOC_SETTINGS = {"MALLOC_TRIM_THRESHOLD_": (-1, 256 << 20), "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20)}


def prepare_for_large_images() -> None:
    """Call before rclpy.init."""
    # glibc would map and unmap every frame's buffers, and fault in each page anew.
    for variable, (option, size) in _MALLOC_SETTINGS.items():
        if variable not in os.environ:
            ctypes.CDLL(None).mallopt(option, size)
    if not _has_own_transport() and shutil.disk_usage("/dev/shm").free >= _LEAST_SHARED_MEMORY:
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(DDS_PROFILE)))


def _has_own_transport() -> bool:
    return (
        any(variable in os.environ for variable in (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))
        or any(Path(f"DEFAULT_{name}_PROFILES.xml").exists() for name in ("FASTRTPS", "FASTDDS"))
        # The profile's UDP transport would be added to the loopback one, and reach the network.
        or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    )
