"""The launch files under the real `ros2 launch`, where that is installed."""

import shutil
import signal
import subprocess

import pytest
from ros_support import PATIENCE_S, Rig, wait_for

# isort: split
from attr_perception.inputs.images import IMAGE_TYPE
from attr_perception.ros import topics
from attr_perception.ros.trial import DEFAULT_TYPES

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command, which is not on PyPI")


def launch(rig, name, *arguments):
    command = ["ros2", "launch", "--noninteractive", "attr_perception", f"{name}.launch.py", *arguments]
    process = rig.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
    rig.callback(process.send_signal, signal.SIGINT)
    return process


def stop(process):
    process.send_signal(signal.SIGINT)
    assert "process has finished cleanly" in process.communicate(timeout=PATIENCE_S)[0]


@pytest.mark.parametrize("name", ["glidenet", "vadn"])
def test_starts_with_no_arguments(tmp_path, name):
    with Rig(tmp_path, namespace="/") as rig:
        process = launch(rig, name)
        assert rig.connect().warm_up().ask().objects[0].category == "vehicle"
        wait_for(lambda: rig.client.figures().get("model") == name)
        stop(process)


def test_two_cameras_in_two_namespaces_need_only_arguments(tmp_path):
    with Rig(tmp_path) as front, Rig(tmp_path) as rear:
        processes = [
            launch(front, "glidenet", f"namespace:={front.namespace}", f"model:={front.model}", "use_sim_time:=true"),
            launch(rear, "vadn", f"namespace:={rear.namespace[1:]}", f"model:={rear.model}", "autostart:=True",
                   "params_file:=kitti_mots.yaml", "backend:=onnxruntime", "image_topic:=lens"),
        ]  # fmt: skip

        def rear_frame():
            image, ids = rear.messages([(1005, "blue")])
            rear.client.publish("lens", image)
            return None, ids

        front.connect().warm_up()
        rear.connect({"lens": IMAGE_TYPE, topics.SEGMENTATION: IMAGE_TYPE}).warm_up(rear_frame)
        for rig, colour in ((front, "red"), (rear, "blue")):
            assert {answer.deserialize().objects[0].attributes[0].value for answer in rig.client.answers} == {colour}
        for process in processes:
            stop(process)


def test_cameras_share_one_launched_node(tmp_path):
    with Rig(tmp_path) as rig:
        rig.client.listen(["front", "left"])
        process = launch(rig, "glidenet", f"namespace:={rig.namespace}", f"model:={rig.model}", "cameras:=front,left")
        rig.connect({f"{name}/{topic}": kind for name in ("front", "left") for topic, kind in DEFAULT_TYPES.items()})

        def frames():
            for name in ("front", "left"):
                for topic, message in zip(DEFAULT_TYPES, rig.messages(), strict=True):
                    rig.client.publish(f"{name}/{topic}", message)
            return None, None

        rig.stream_until(lambda: len({each.topic for each in list(rig.client.answers)}) == 2, frames)
        assert {each.topic for each in list(rig.client.answers)} == {"front/attributes", "left/attributes"}
        stop(process)


def test_missing_parameter_file_is_an_error(tmp_path):
    with Rig(tmp_path) as rig:
        process = launch(rig, "glidenet", "params_file:=nowhere.yaml")
        assert "params_file 'nowhere.yaml' is neither" in process.communicate(timeout=PATIENCE_S)[0]
        assert process.returncode != 0
