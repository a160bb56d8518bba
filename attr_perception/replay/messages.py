"""Message types for rosbags: ROS's, ours, and the segmenters' for bags that carry no definitions."""

from functools import cache
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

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
