"""yolo_ros's DetectionArray: an outline for each object, or only a box."""

from typing import Any

import cv2
import numpy as np

from attr_perception.errors import InputError
from attr_perception.inputs.formats.interface import Segmentation, SegmentationFormat, detected
from attr_perception.inputs.regions import require_few
from attr_perception.objects import Instance
from attr_perception.pictures import require_size


class YoloMsgs(SegmentationFormat):
    """Boxes with outlines."""

    message_type = "yolo_msgs/msg/DetectionArray"

    def read(self, message: Any) -> Segmentation:
        require_few(len(message.detections))
        instances, size = [], None
        for position, detection in enumerate(message.detections):
            centre, extent, outline = detection.bbox.center, detection.bbox.size, detection.mask
            name = self.class_names.get(detection.class_id) or detection.class_name or str(detection.class_id)
            box = (centre.position.x, centre.position.y, extent.x, extent.y, centre.theta)
            instance = detected(name, detection.score, self.class_names, box, detection.id, position)
            if len(outline.data) >= 3:
                size = (outline.width, outline.height) if min(outline.width, outline.height) > 0 else size
                _fill(instance, outline)
            instances.append(instance)
        return Segmentation(instances, size)


def _fill(instance: Instance, outline: Any) -> None:
    points = np.array([(point.x, point.y) for point in outline.data])
    if not (np.abs(points) < 1e6).all():
        raise InputError(f"the outline of a '{instance.label}' has a point that is not a pixel position")
    # An outline that touches the right or bottom edge lies on it, one past the last pixel.
    extent = np.array([side if side > 0 else 1e6 for side in (outline.width, outline.height)])
    corners = points.round().clip(0, extent - 1).astype(np.int32)
    # An outline holds only the largest part of an object that is cut in two, so the detection's box counts too.
    x0, y0 = np.minimum(corners.min(0), np.round(instance.box[:2]).clip(0)).astype(int).tolist()
    x1, y1 = np.maximum(corners.max(0) + 1, np.round(instance.box[2:]).clip(0, extent)).astype(int).tolist()
    require_size(x1 - x0, y1 - y0)
    mask = np.zeros((y1 - y0, x1 - x0), np.uint8)
    cv2.fillPoly(mask, [corners], (1,), offset=(-x0, -y0))
    instance.box, instance.mask = (x0, y0, x1, y1), mask.view(bool)
