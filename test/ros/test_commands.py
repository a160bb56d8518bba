"""play, the demo and the shipped parameter files, with the real node; and that replay agrees with it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from ros_support import CAR, PATIENCE_S, Rig, scene, values, wait_for

# isort: split
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from attr_perception import cli
from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics
from attr_perception.bags.writer import write_bag
from attr_perception.datasets.synthetic.street import Street
from attr_perception.inputs.formats import FORMATS
from attr_perception.outputs.messages import from_message
from attr_perception.ros import demo, play, topics
from attr_perception.ros.client import image_message
from attr_perception.ros.parameters import FIELDS, read_parameter_file
from attr_perception.ros.trial import DEFAULT_TYPES
from attr_perception.stamps import NS

CONFIG = Path(__file__).parents[2] / "config"
FRAMES = 30


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder, street, reader = tmp_path_factory.mktemp("street") / "bag", Street(640, 360), FORMATS["cityscapes"]({})
    with write_bag(folder) as writer:
        for number in range(FRAMES):
            rgb, ids = street.frame(number / 10)
            instances = reader.read(image_message(0, ids, "16UC1")).instances
            writer.write_frame(1_600_000_000 * NS + number * 100_000_007, rgb, instances)
    return folder


@pytest.mark.parametrize("model", ["glidenet", "vadn"])
def test_replay_and_the_live_node_give_the_same_attributes(rig, bag, tmp_path, model):
    assert (
        cli.main(["replay", str(bag), "--out", str(tmp_path / "out"), "--model", model, "--backend", "onnxruntime"])
        == 0
    )
    (written,) = (tmp_path / "out").rglob("*.mcap")
    with Bag(written) as replayed:
        expected = [from_message(message.deserialize()) for message in replayed.messages(["/attributes"])]

    # A busy machine would make the node read fewer objects. Its model is the executable's default.
    rig.start(executable=f"{model}_node", model=None, adapt_to_load=False).connect()
    rig.warm_up(lambda: rig.messages([])).ask([])
    with Bag(bag) as recorded:
        messages = (each.deserialize() for each in play.Recording(recorded, Topics(), {}, None).messages())
        live = [from_message(rig.answer_to(image, ids)) for image, ids in zip(messages, messages, strict=True)]
    assert len(live) == FRAMES
    assert all(entry.attributes for result in live for entry in result.objects)
    assert live == expected


def test_play_loops_a_bag_to_a_node_in_simulated_time(rig, bag):
    rig.start(use_sim_time=True)
    clock = []
    rig.client.node.create_subscription(Clock, topics.CLOCK, clock.append, 10)
    options = ["--namespace", rig.namespace, "--hz", "40", "--loop", "--clock", "--wait", str(PATIENCE_S)]
    command = [sys.executable, "-m", "attr_perception", "play", bag, *options]
    # A shell's background job ignores SIGINT, and its children inherit that.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as player:
        try:
            wait_for(lambda: clock and int(rig.client.figures().get("time_resets", 0)) >= 2)
            player.send_signal(signal.SIGINT)
            player.wait(PATIENCE_S)
        finally:
            player.kill()
    assert player.returncode == 130
    assert clock[0].clock.sec // 10 == rig.client.answers[0].stamp_ns // NS // 10 == 160_000_000


def test_play_says_when_no_node_listens(bag, capsys):
    assert cli.main(["play", str(bag), "--namespace", "nobody", "--wait", "0.2"]) == 2
    assert "no active node subscribes to /nobody/camera/image_raw" in capsys.readouterr().err


@pytest.mark.parametrize("takes_bag", [False, True])
def test_demo_writes_a_video_and_keeps_an_existing_one(bag, tmp_path, monkeypatch, capsys, takes_bag):
    monkeypatch.setenv("ROS_DOMAIN_ID", os.environ["ROS_DOMAIN_ID"])
    monkeypatch.setattr(demo, "DURATION_S", FRAMES / 20)
    video = tmp_path / "demo.mp4"
    command = ["demo", *[str(bag)] * takes_bag, "--out", str(video), "--picture"]
    assert cli.main(command) == 0
    printed = capsys.readouterr().out
    assert f"of {FRAMES} frames answered" in printed
    assert ("synthetic" in printed) != takes_bag
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) == FRAMES
    assert cv2.imread(str(video.with_suffix(".jpg"))) is not None
    assert cli.main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_shipped_parameter_file_holds_every_default():
    defaults = {name: field.default for name, field in FIELDS.items() if name != "model"}
    assert read_parameter_file(CONFIG / "node.yaml") == defaults


def test_every_format_has_a_parameter_file():
    files = [path for path in CONFIG.glob("*.yaml") if "ros__parameters" in path.read_text()]
    assert {read_parameter_file(path)["segmentation_format"] for path in files} == set(FORMATS)


def test_isaac_sim_ids_are_named_by_the_label_topic_and_remapped_topics_are_followed(rig):
    def frame():
        rig.client.publish("semantic_labels", String(data=json.dumps({"7": {"class": "car"}, "8": "robot"})))
        image, _ = rig.messages([(CAR, "blue")])
        return image, image_message(rig.stamp_ns, scene([(7, "red"), (8, "red")])[1].astype("i4"), "32SC1")

    rig.start("--params-file", CONFIG / "isaac_sim.yaml", "-r", f"{topics.LABELS}:=semantic_labels")
    rig.connect(DEFAULT_TYPES | {"semantic_labels": "std_msgs/msg/String"}).warm_up(frame)
    assert values(rig.answer_to(*frame())) == values(rig.answer_to(*frame())) == ["blue"]
    assert rig.log.count("'robot' maps to no category") == 1


def test_vision_msgs_detections_are_read_live(rig):
    vision = pytest.importorskip("vision_msgs.msg", reason="needs vision_msgs")

    def frame():
        image, _ = rig.messages([(CAR, "green")])
        detection = vision.Detection2D(id="12", results=[vision.ObjectHypothesisWithPose()])
        detection.results[0].hypothesis.class_id = "car"
        box = detection.bbox
        box.center.position.x, box.center.position.y, box.size_x, box.size_y = 30.0, 40.0, 40.0, 40.0
        return image, vision.Detection2DArray(header=image.header, detections=[detection])

    rig.start("--params-file", CONFIG / "vision_msgs.yaml")
    rig.connect(DEFAULT_TYPES | {topics.SEGMENTATION: "vision_msgs/msg/Detection2DArray"}).warm_up(frame)
    answer = rig.answer_to(*frame())
    assert (answer.objects[0].instance_id, values(answer)) == (12, ["green"])


def test_detections_are_published_as_vision_msgs_to_whoever_subscribes(rig):
    vision, heard = pytest.importorskip("vision_msgs.msg", reason="needs vision_msgs"), []
    rig.client.node.create_subscription(vision.Detection2DArray, "attributes/detections", heard.append, 10)
    rig.start().connect().stream_until(lambda: heard)
    (detection,) = heard[0].detections
    assert [each.hypothesis.class_id for each in detection.results] == ["car", "colour=red"]
    assert (detection.id, detection.bbox.size_x, heard[0].header.frame_id) == ("1", 40, "camera")
