"""One file for each of other projects' messages that results can be given as."""

from attr_perception.outputs.standard import annotations, detections, traffic_lights
from attr_perception.outputs.standard.interface import StandardOutput

OUTPUTS = {
    "detections": StandardOutput(detections.TYPE, detections.build),
    "annotations": StandardOutput(annotations.TYPE, annotations.build),
    "traffic_lights": StandardOutput(traffic_lights.TYPE, traffic_lights.build),
}
"""By the name of the topic, which lies under that of /attributes."""
