"""One camera's publishers. All but /attributes are built only while someone subscribes."""

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image

from attr_perception.inputs.intake import DecodedFrame
from attr_perception.objects import Result
from attr_perception.outputs.drawing import annotate
from attr_perception.outputs.messages import ATTRIBUTES_TYPE, to_message
from attr_perception.outputs.standard import OUTPUTS
from attr_perception.ros import topics
from attr_perception.ros.client import image_message
from attr_perception.taxonomy import Taxonomy


class Outlets:
    """A standard output is there only if its message package is installed. `prefix` names the camera in the log."""

    def __init__(self, node: Node, camera: str) -> None:
        self._node, self.camera, self.prefix = node, camera, f"{camera}: " * bool(camera)
        topic = topics.of_camera(camera, topics.ATTRIBUTES)
        self._results = node.create_publisher(topics.message_class(ATTRIBUTES_TYPE), topic, 10)
        under = self._results.topic_name
        self._pictures = node.create_publisher(Image, f"{under}/{topics.DEBUG_IMAGE}", 1)
        self._standard = {
            output: node.create_publisher(topics.message_class(output.type), f"{under}/{name}", 10)
            for name, output in OUTPUTS.items()
            if topics.is_installed(output.type)
        }

    def close(self) -> None:
        for publisher in (self._results, self._pictures, *self._standard.values()):
            self._node.destroy_publisher(publisher)

    def publish(self, result: Result, header: Any, taxonomy: Taxonomy) -> None:
        self._results.publish(to_message(result, header, topics.message_class))
        for output, publisher in self._standard.items():
            if publisher.get_subscription_count():
                publisher.publish(output.build(result, header, taxonomy, topics.message_class))

    @property
    def wants_picture(self) -> bool:
        return bool(self._pictures.get_subscription_count())

    def publish_picture(self, frame: DecodedFrame, result: Result, taxonomy: Taxonomy) -> None:
        pixels = annotate(frame.rgb, result.objects, frame.instances, taxonomy=taxonomy)
        message = image_message(frame.stamp_ns, pixels, "rgb8")
        message.header = frame.header
        self._pictures.publish(message)
