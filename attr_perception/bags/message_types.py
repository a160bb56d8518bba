"""Message types for rosbags: ROS's, ours, the segmenters' for bags without definitions, and the outputs'."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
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
# Those that only the standard outputs need. Foxglove's are as they were up to 2025, which all its releases read.
_OUTPUTS = {
    "foxglove_msgs": {
        "Point2": "float64 x; float64 y",
        "Color": "float64 r; float64 g; float64 b; float64 a",
        "CircleAnnotation": "builtin_interfaces/Time timestamp; Point2 position; float64 diameter; float64 thickness; "
        "Color fill_color; Color outline_color",
        "PointsAnnotation": "uint8 UNKNOWN=0; uint8 POINTS=1; uint8 LINE_LOOP=2; "
        "uint8 LINE_STRIP=3; uint8 LINE_LIST=4; "
        "builtin_interfaces/Time timestamp; uint8 type; Point2[] points; Color outline_color; Color[] outline_colors; "
        "Color fill_color; float64 thickness",
        "TextAnnotation": "builtin_interfaces/Time timestamp; Point2 position; string text; float64 font_size; "
        "Color text_color; Color background_color",
        "ImageAnnotations": "CircleAnnotation[] circles; PointsAnnotation[] points; TextAnnotation[] texts",
    },
    "tier4_perception_msgs": {
        "TrafficLightElement": "uint8 RED=1; uint8 AMBER=2; uint8 GREEN=3; uint8 CIRCLE=5; uint8 LEFT_ARROW=6; "
        "uint8 RIGHT_ARROW=7; uint8 UP_ARROW=8; uint8 SOLID_OFF=15; uint8 SOLID_ON=16; uint8 FLASHING=17; "
        "uint8 UNKNOWN=18; uint8 color; uint8 shape; uint8 status; float64 confidence",
        "TrafficLight": "uint8 CAR_TRAFFIC_LIGHT=0; uint8 PEDESTRIAN_TRAFFIC_LIGHT=1; int64 traffic_light_id; "
        "uint8 traffic_light_type; TrafficLightElement[] elements",
        "TrafficLightArray": "std_msgs/Header header; TrafficLight[] signals",
    },
}


@cache
def typestore() -> Typestore:
    texts = {f"attr_perception/msg/{path.stem}": path.read_text("utf-8") for path in _OUR_DEFINITIONS.glob("*.msg")}
    for package, layouts in (_SEGMENTERS | _OUTPUTS).items():
        texts |= {f"{package}/msg/{name}": layout.replace("; ", "\n") for name, layout in layouts.items()}
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(
        {name: fields for kind, text in texts.items() for name, fields in get_types_from_msg(text, kind).items()}
    )
    return store


@cache
def class_with_defaults(kind: str) -> Any:
    """Makes messages as rclpy's classes do: a field that is not given is zero or empty."""
    constants, fields = typestore().fielddefs[kind]
    defaults = {name: _zero(*description) for name, description in fields}
    maker = partial(typestore().types[kind], **defaults)
    vars(maker).update({name: value for name, _, value in constants})
    return maker


def _zero(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return class_with_defaults(detail)()
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (inner, of), length = detail
    return np.zeros(length * (node == Nodetype.ARRAY), of[0]) if inner == Nodetype.BASE else []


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
    return get_typestore(Stores.ROS1_NOETIC) if encoding == "ros1" else typestore()
