"""Where a camera is at each stamp, from odometry, its mounting and its CameraInfo."""

import re
from bisect import bisect
from collections import deque
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from attr_perception.errors import InputError
from attr_perception.objects import Viewpoint
from attr_perception.pipeline.validation import checked_viewpoint
from attr_perception.stamps import NS, header_ns

CAMERA_INFO_TYPE, ODOMETRY_TYPE = "sensor_msgs/msg/CameraInfo", "nav_msgs/msg/Odometry"
TRANSFORMS_TYPE, TRANSFORMS_TOPIC = "tf2_msgs/msg/TFMessage", "/tf_static"
OPTICAL_TO_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
MAX_GAP_S, MAX_AHEAD_S = 0.5, 0.15
_MOST_POSES, _MOST_FRAMES = 2000, 1000
_UPRIGHT = 0.7

Matrix = NDArray[np.float64]


def info_topic_beside(image_topic: str) -> str:
    """As image_transport has it."""
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def parse_mountings(text: str) -> list[Matrix]:
    """From each camera's optical frame to the vehicle's. The text has x, y, z, roll, pitch and yaw of each."""
    try:
        numbers = np.array(re.sub(r"[][(),;]", " ", text).split(), float).reshape(-1, 6)
    except ValueError:
        numbers = np.full((1, 6), np.nan)
    if not (np.abs(numbers) <= (100, 100, 100, *[2 * np.pi] * 3)).all():
        raise InputError(f"camera_mounting: '{text}' is not x, y, z in metres and roll, pitch, yaw in radians")
    return [_matrix(row[:3], Rotation.from_euler("xyz", row[3:])) @ OPTICAL_TO_BODY for row in numbers]


class Ego:
    """The vehicle's recent poses and its fixed frames, which all its cameras share."""

    def __init__(self) -> None:
        self._poses: deque[tuple[int, tuple[float, ...]]] = deque(maxlen=_MOST_POSES)
        self._frames = ("", "")
        self._parents: dict[str, tuple[str, tuple[float, ...]]] = {}

    @property
    def is_heard(self) -> bool:
        return bool(self._poses)

    def add_odometry(self, message: Any) -> None:
        stamp_ns, frames = header_ns(message), (message.header.frame_id, message.child_frame_id.lstrip("/"))
        if frames != self._frames or (self._poses and stamp_ns < self._poses[-1][0] - MAX_GAP_S * NS):
            self._poses.clear()
        if not self._poses or stamp_ns > self._poses[-1][0]:
            pose, self._frames = message.pose.pose, frames
            self._poses.append((stamp_ns, _numbers(pose.position, pose.orientation)))

    def add_transforms(self, message: Any) -> None:
        for each in message.transforms[: _MOST_FRAMES - len(self._parents)]:
            numbers = _numbers(each.transform.translation, each.transform.rotation)
            self._parents[each.child_frame_id.lstrip("/")] = (each.header.frame_id.lstrip("/"), numbers)

    def pose_at(self, stamp_ns: int) -> Matrix:
        after = min(max(bisect(self._poses, stamp_ns, key=itemgetter(0)), 1), len(self._poses) - 1)
        (first_ns, first), (second_ns, second) = self._poses[max(after - 1, 0)], self._poses[after]
        if stamp_ns in (first_ns, second_ns):
            return _matrix(*_parts(first if stamp_ns == first_ns else second))
        if not (0 < second_ns - first_ns <= MAX_GAP_S * NS and first_ns < stamp_ns <= second_ns + MAX_AHEAD_S * NS):
            newest_s = (self._poses[-1][0] - stamp_ns) / NS
            raise InputError(f"no odometry is near the image's stamp; the newest is {newest_s:+.2f} s from it")
        (start, from_turn), (end, to_turn) = _parts(first), _parts(second)
        share = (stamp_ns - first_ns) / (second_ns - first_ns)
        turn = from_turn * Rotation.from_rotvec(share * (from_turn.inv() * to_turn).as_rotvec())
        return _matrix(start + share * (end - start), turn)

    def mounting_of(self, frame: str) -> Matrix:
        """From the camera's optical frame to the vehicle's."""
        (root, camera), (other_root, vehicle) = map(self._to_root, (frame.lstrip("/"), self._frames[1]))
        if root != other_root:
            raise InputError(
                f"{TRANSFORMS_TOPIC} does not lead from '{self._frames[1]}' to '{frame}'; set camera_mounting"
            )
        mounting = np.linalg.solve(vehicle, camera)
        # Many drivers name the camera's body, whose z points up, in place of its optical frame.
        return np.asarray(mounting @ OPTICAL_TO_BODY if mounting[2, 2] > _UPRIGHT else mounting)

    def _to_root(self, frame: str) -> tuple[str, Matrix]:
        matrix, seen = np.eye(4), {frame}
        while frame in self._parents and self._parents[frame][0] not in seen:
            frame, numbers = self._parents[frame]
            seen.add(frame)
            matrix = _matrix(*_parts(numbers)) @ matrix
        return frame, matrix


class Viewpoints:
    """One camera's. `problem` says why the last one was missing although there is odometry."""

    def __init__(self, ego: Ego, mounting: Matrix | None) -> None:
        self.ego, self._mounting = ego, mounting
        self._info: Any = None
        self.problem: str | None = None

    def add_camera_info(self, message: Any) -> None:
        self._info = message

    def at(self, header: Any, stamp_ns: int, size: tuple[int, ...]) -> Viewpoint | None:
        """`size` is the image's height and width."""
        self.problem = None
        try:
            return self._viewpoint(header.frame_id, stamp_ns, size) if self.ego.is_heard else None
        except InputError as error:
            self.problem = str(error)
            return None

    def _viewpoint(self, frame: str, stamp_ns: int, size: tuple[int, ...]) -> Viewpoint | None:
        if (info := self._info) is None:
            raise InputError("no CameraInfo has come")
        # ROS 1 spells it with a capital.
        intrinsics = np.reshape(info.k if hasattr(info, "k") else info.K, (3, 3))
        if not (intrinsics[0, 0] and info.width and info.height):
            raise InputError("the CameraInfo is not calibrated")
        if abs(size[1] * info.height / (size[0] * info.width) - 1) > 0.02:
            raise InputError(
                f"the CameraInfo is for {info.width} x {info.height}, and the image is {size[1]} x {size[0]}"
            )
        mounting = self.ego.mounting_of(frame or info.header.frame_id) if self._mounting is None else self._mounting
        if mounting[2, 1] > -_UPRIGHT:
            raise InputError("the camera is not upright on the vehicle")
        scaled = np.diag([size[1] / info.width, size[0] / info.height, 1]) @ intrinsics
        return checked_viewpoint(scaled, self.ego.pose_at(stamp_ns) @ mounting)


def _numbers(place: Any, turn: Any) -> tuple[float, ...]:
    return place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w


def _parts(numbers: tuple[float, ...]) -> tuple[Matrix, Rotation]:
    if not (np.isfinite(numbers).all() and abs(np.linalg.norm(numbers[3:]) - 1) < 0.1):
        raise InputError("a pose is not finite, or its quaternion is no rotation")
    return np.array(numbers[:3]), Rotation.from_quat(numbers[3:])


def _matrix(place: Matrix, turn: Rotation) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), place
    return matrix
