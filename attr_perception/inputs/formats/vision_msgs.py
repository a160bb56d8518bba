"""vision_msgs' Detection2DArray: boxes, which stand in for masks."""

from typing import Any

from attr_perception.errors import InputError
from attr_perception.inputs.formats.interface import (
    Segmentation,
    SegmentationFormat,
    centred_box,
    detection_id,
    detection_label,
)
from attr_perception.inputs.regions import require_few
from attr_perception.objects import Instance


class VisionMsgs(SegmentationFormat):
    message_type = "vision_msgs/msg/Detection2DArray"

    def read(self, message: Any) -> Segmentation:
        require_few(len(message.detections))
        if not all(hasattr(detection.bbox.center, "position") for detection in message.detections):
            raise InputError("these detections have the layout of vision_msgs 3 or older; 4 (Humble on) is needed")
        return Segmentation([self._instance(*entry) for entry in enumerate(message.detections)], None)

    def _instance(self, position: int, detection: Any) -> Instance:
        best = max((result.hypothesis for result in detection.results), key=lambda guess: guess.score, default=None)
        box = detection.bbox
        return Instance(
            detection_label(best.class_id, self.class_names) if best else "no class",
            centred_box(box.center.position.x, box.center.position.y, box.size_x, box.size_y, box.center.theta),
            instance_id=detection_id(detection.id, position),
            segmenter_track_id=detection.id or None,
        )
