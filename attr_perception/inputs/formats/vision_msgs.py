"""vision_msgs' Detection2DArray: boxes, which stand in for masks."""

from typing import Any

from attr_perception.inputs.formats.interface import Segmentation, SegmentationFormat, detected
from attr_perception.inputs.regions import require_few
from attr_perception.objects import Instance


class VisionMsgs(SegmentationFormat):
    """Boxes with scored classes."""

    message_type = "vision_msgs/msg/Detection2DArray"
    states_size = False

    def read(self, message: Any) -> Segmentation:
        require_few(len(message.detections))
        return Segmentation([self._instance(*entry) for entry in enumerate(message.detections)], None)

    def _instance(self, position: int, detection: Any) -> Instance:
        """Before version 4 the centre has no `position`; before 3, a result is its own hypothesis, with an `id`."""
        guesses = (getattr(result, "hypothesis", result) for result in detection.results)
        best = max(guesses, key=lambda guess: guess.score, default=None)
        name = "no class" if best is None else str(best.class_id if hasattr(best, "class_id") else best.id)
        box, track = detection.bbox, getattr(detection, "id", getattr(detection, "tracking_id", ""))
        centre = getattr(box.center, "position", box.center)
        extent = (centre.x, centre.y, box.size_x, box.size_y, box.center.theta)
        return detected(name, best.score if best else 1, self.class_names, extent, track, position)
