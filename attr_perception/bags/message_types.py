"""Message types for rosbags: ROS's, ours, and the segmenters' for bags that carry no definitions."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from attr_perception.errors import InputError

_OUR_DEFINITIONS = Path(__file__).parent.parent / "definitions"
# The wire layouts of vision_msgs 4 and yolo_msgs. Humble's sqlite3 bags do not hold them.
_SEGMENTERS = {
    "vision_msgs": {
        "Point2D": "float64 x; float64 y",
        "Pose2D": "Point2D position; float64 theta",
        "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
        "ObjectHypothesis": "string class_id; float64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
        "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
        "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    },
    "yolo_msgs": {
        "Point2D": "float64 x; float64 y",
        "Vector2": "float64 x; float64 y",
        "Pose2D": "Point2D position; float64 theta",
        "BoundingBox2D": "Pose2D center; Vector2 size",
        "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size; string frame_id",
        "Mask": "int32 height; int32 width; Point2D[] data",
        "KeyPoint2D": "int32 id; Point2D point; float64 score",
        "KeyPoint2DArray": "KeyPoint2D[] data",
        "KeyPoint3D": "int32 id; geometry_msgs/Point point; float64 score",
        "KeyPoint3DArray": "KeyPoint3D[] data; string frame_id",
        "Detection": "int32 class_id; string class_name; float64 score; string id; BoundingBox2D bbox; "
        "BoundingBox3D bbox3d; Mask mask; KeyPoint2DArray keypoints; KeyPoint3DArray keypoints3d",
        "DetectionArray": "std_msgs/Header header; Detection[] detections",
    },
}


@cache
def typestore(with_segmenters: bool = False) -> Typestore:
    texts = {f"attr_perception/msg/{path.stem}": path.read_text("utf-8") for path in _OUR_DEFINITIONS.glob("*.msg")}
    for package, layouts in _SEGMENTERS.items() if with_segmenters else ():
        texts |= {f"{package}/msg/{name}": layout.replace("; ", "\n") for name, layout in layouts.items()}
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(
        {name: fields for kind, text in texts.items() for name, fields in get_types_from_msg(text, kind).items()}
    )
    return store


def deserialize(raw: bytes, topic: str, kind: str, definition: str, encoding: str) -> Any:
    if encoding not in ("cdr", "ros1"):
        raise InputError(f"{topic}: its messages are encoded as '{encoding}', not as ROS messages")
    try:
        store = _typestore_of(kind, definition, encoding)
        return (store.deserialize_ros1 if encoding == "ros1" else store.deserialize_cdr)(raw, kind)
    except Exception as error:  # rosbags passes on whatever damaged bytes provoke
        raise InputError(f"{topic}: a message is damaged, or is of another version of {kind}") from error


@cache
def _typestore_of(kind: str, definition: str, encoding: str) -> Typestore:
    """By the bag's own definition; by ours where it has none, or one that is incomplete."""
    with suppress(Exception):
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(definition, kind))
        if definition and store.get_msgdef(kind):
            return store
    return get_typestore(Stores.ROS1_NOETIC) if encoding == "ros1" else typestore(with_segmenters=True)
