"""The installed node in its own process and namespace, on a tiny real ONNX model that names the colour it sees."""

import itertools
import re
from contextlib import ExitStack

import numpy as np
import onnx.parser
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2: source scripts/env.sh")

from attr_perception.model.crops import Preprocessing
from attr_perception.model.folder import OBJECTS_GRAPH, SCENE_GRAPH, TAXONOMY, WEIGHTS, PartEntry, write_manifest
from attr_perception.model.heads import Calibration
from attr_perception.ros import topics
from attr_perception.ros.client import Client, image_message, wait_until
from attr_perception.ros.trial import DEFAULT_TYPES, keep_dds_private, node_process
from attr_perception.stamps import NS, header_ns

keep_dds_private()

OK, WARN, ERROR = b"\0", b"\1", b"\2"
PATIENCE_S = 60
CAR, LIGHT = 26_000, 19
PAINTS = {
    "red": (220, 30, 30),
    "green": (30, 220, 30),
    "blue": (30, 30, 220),
    "makes the runtime fail": (250, 250, 250),
    "makes the scores nan": (2, 2, 2),
}
COLOURS = ["red", "green", "blue"]
_HEAD = '<ir_version: 8, opset_import: ["" : 17]>'
_SCENE = "scene (uint8[1,16,16,3] image) => (float[1,16,16,3] features) { features = Cast<to=1>(image) }"
_OBJECTS = """objects (uint8[N,16,16,3] crops) => (float[N,3] logits)
<float scale = {20}, float dark = {10}, float bright = {240}, float[1] zero = {0}> {
  pixels = Cast<to=1>(crops)
  colour = ReduceMean<axes=[1,2], keepdims=0>(pixels)
  level = ReduceMean<axes=[1]>(colour)
  share = Div(level, bright)
  index = Cast<to=7>(share)
  fails_if_bright = Gather(zero, index)
  above_dark = Sub(level, dark)
  root = Sqrt(above_dark)
  nan_if_dark = Mul(root, fails_if_bright)
  scaled = Div(colour, scale)
  logits = Add(scaled, nan_if_dark)
}"""
_namespaces = (f"/camera_{number}" for number in itertools.count())


def write_colour_model(folder):
    folder.mkdir(parents=True, exist_ok=True)
    categories = {
        "vehicle": {"labels": ["car"], "attributes": {"colour": {"values": COLOURS, "refresh_s": 0.5}}},
        "traffic_light": {"attributes": {"state": {"values": COLOURS, "refresh_s": 0}}},
    }
    (folder / TAXONOMY).write_text(yaml.safe_dump({"categories": categories}))
    (folder / WEIGHTS).touch()
    for name, text in ((SCENE_GRAPH, _SCENE), (OBJECTS_GRAPH, _OBJECTS)):
        onnx.save(onnx.parser.parse_model(_HEAD + text), folder / name)
    calibration = Calibration(1.0, dict.fromkeys(COLOURS, 0.7))
    heads = {"vehicle": {"colour": calibration}, "traffic_light": {"state": calibration}}
    write_manifest(folder, [PartEntry("", tuple(heads), {}, Preprocessing(16, 0.0, 16, 0.5))], heads, "test")
    return folder


def scene(things=((CAR, "red"),), size=(120, 240), noise=0):
    """Squares of 40 px in a row; each thing is (id, paint)."""
    rgb, ids = np.full((*size, 3), 100 + noise % 3, np.uint8), np.zeros(size, np.uint16)
    for position, (value, paint) in enumerate(things):
        place = np.s_[20:60, 10 + 55 * position : 50 + 55 * position]
        rgb[place], ids[place] = PAINTS[paint], value
    return rgb, ids


def wait_for(condition):
    assert wait_until(condition, PATIENCE_S)


def values(answer):
    return [attribute.value for entry in answer.objects for attribute in entry.attributes]


class Rig(ExitStack):
    """A client and, after `start`, a node. Every wait is for a condition, so a busy machine only slows it."""

    def __init__(self, folder, namespace=None):
        super().__init__()
        self.namespace = namespace or next(_namespaces)
        self.client = self.enter_context(Client(self.namespace))
        self.client.listen()
        self.stamp_ns = 1_700_000_000 * NS + 123_456_789
        self._folder = folder / self.namespace[1:]
        self.model = write_colour_model(self._folder / "model")

    def start(self, *ros_arguments, executable="glidenet_node", **parameters):
        log = self.enter_context((self._folder / "log").open("w"))
        parameters = {"model": str(self.model), "backend": "onnxruntime", **parameters}
        given = {name: value for name, value in parameters.items() if value is not None}
        arguments = ["-r", f"__ns:={self.namespace}", *map(str, ros_arguments)]
        self.process = self.enter_context(node_process(given, arguments, executable, log))
        return self

    def connect(self, types=DEFAULT_TYPES, reliable=True):
        self.client.advertise(types, reliable)
        wait_for(self.client.is_heard)
        return self

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def messages(self, things=((CAR, "red"),), size=(120, 240)):
        self.stamp_ns += NS // 20
        rgb, ids = scene(things, size, noise=self.stamp_ns // (NS // 20))
        return image_message(self.stamp_ns, rgb, "rgb8"), image_message(self.stamp_ns, ids, "16UC1")

    def send(self, image, segmentation):
        for topic, message in ((topics.IMAGE, image), (topics.SEGMENTATION, segmentation)):
            if message is not None:
                self.client.publish(topic, message)

    def ask(self, *arguments, **keywords):
        return self.answer_to(*self.messages(*arguments, **keywords))

    def answer_to(self, image, segmentation):
        answers = self.client.answers
        answers.clear()
        self.send(image, segmentation)
        wait_for(lambda: answers and answers[-1].stamp_ns == header_ns(image))
        return answers[-1].deserialize()

    def stream_until(self, condition, messages=None):
        for _ in range(PATIENCE_S * 20):
            self.send(*(messages or self.messages)())
            if wait_until(condition, 0.05):
                return
        pytest.fail(f"the node says {self.client.status}")

    def warm_up(self, messages=None):
        """Discovery is done once an answer has come."""
        self.client.answers.clear()
        self.stream_until(lambda: self.client.answers, messages)
        return self

    def says(self, pattern, level=None):
        status = self.client.status
        return bool(status and re.search(pattern, status.message) and level in (None, status.level))

    def dropped(self, cause):
        return int(self.client.figures().get(f"dropped: {cause}", 0))

    def call(self, service_type, name, **request):
        service = self.client.node.create_client(service_type, f"glidenet_node/{name}")
        assert service.wait_for_service(PATIENCE_S)
        future = service.call_async(service_type.Request(**request))
        wait_for(future.done)
        return future.result()
