"""A KITTI sequence's camera poses, and from them and the labels' 3D positions, how each object truly moves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.parsing import parse_table
from attr_perception.errors import InputError
from attr_perception.objects import Viewpoint

_FRAMES_A_SECOND = 10
_FRAMES_BACK = range(10, 4, -1)
"""Motion is that of the last second, or of at least half of it."""
_STILL_AND_MOVING_M_S = {"car": (0.5, 2.0), "pedestrian": (0.4, 0.9)}

Places = Mapping[tuple[int, int], NDArray[np.float64]]
"""By frame and track, in the camera's frame."""


def read_viewpoints(calibration: Path, poses: Path) -> list[Viewpoint]:
    """By frame; none unless both files are there. `poses` has a 3 x 4 camera-to-world matrix on each line."""
    if not (calibration.is_file() and poses.is_file()):
        return []

    def matrix(*numbers: str) -> Any:
        return np.array(numbers, float).reshape(3, 4)

    rows = parse_table(calibration, lambda name, *numbers: matrix(*numbers) if name.rstrip(":") == "P2" else None)
    projection = next((row for row in rows if row is not None), None)
    if projection is None:
        raise InputError(f"{calibration}: has no line for P2")
    return [Viewpoint(projection[:, :3], np.vstack((pose, (0, 0, 0, 1)))) for pose in parse_table(poses, matrix)]


def true_motion(label: str, frame: int, track: int, places: Places, viewpoints: list[Viewpoint]) -> str | None:
    """None between the two speeds, and where too little is known."""
    back = next((back for back in _FRAMES_BACK if (frame - back, track) in places), None)
    if back is None or (frame, track) not in places or frame >= len(viewpoints):
        return None
    start, end = (viewpoints[at].pose @ np.append(places[at, track], 1) for at in (frame - back, frame))
    speed, (still, moving) = np.hypot(*(end - start)[[0, 2]]) * _FRAMES_A_SECOND / back, _STILL_AND_MOVING_M_S[label]
    return "still" if speed <= still else "moving" if speed >= moving else None
