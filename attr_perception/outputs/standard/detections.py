"""vision_msgs 4: the detector's own class first, and each known attribute as a further hypothesis."""

from typing import Any

from attr_perception.objects import UNKNOWN, ObjectAttributes, Result
from attr_perception.outputs.standard.interface import ClassOf, distinct
from attr_perception.taxonomy import Taxonomy

TYPE = "vision_msgs/msg/Detection2DArray"
_PARTS = ("Detection2D", "ObjectHypothesisWithPose", "ObjectHypothesis", "BoundingBox2D", "Pose2D", "Point2D")


def build(result: Result, header: Any, taxonomy: Taxonomy, class_of: ClassOf) -> Any:
    detection, with_pose, hypothesis, box, pose, point = (class_of(f"vision_msgs/msg/{name}") for name in _PARTS)

    def detection_of(entry: ObjectAttributes) -> Any:
        x0, y0, x1, y1 = map(float, entry.box)
        known = [(name, each) for name, each in entry.attributes.items() if each.value != UNKNOWN]
        guesses = [(entry.label or entry.category, entry.score)]
        guesses += [(f"{name}={each.value}", each.confidence) for name, each in known]
        return detection(
            header=header,
            results=[with_pose(hypothesis=hypothesis(class_id=name, score=float(score))) for name, score in guesses],
            bbox=box(center=pose(position=point(x=(x0 + x1) / 2, y=(y0 + y1) / 2)), size_x=x1 - x0, size_y=y1 - y0),
            id=str(entry.track_id or ""),
        )

    return class_of(TYPE)(header=header, detections=list(map(detection_of, distinct(result))))
