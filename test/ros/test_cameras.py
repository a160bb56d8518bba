"""One node for several cameras, a slow segmenter, and the vehicle's pose."""

import pytest
from ros_support import CAR, ERROR, OK, Rig, values, wait_for

# isort: split
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo

from attr_perception.errors import InputError
from attr_perception.inputs.ego import CAMERA_INFO_TYPE, ODOMETRY_TYPE
from attr_perception.ros import topics
from attr_perception.ros.parameters import parse_parameters
from attr_perception.ros.trial import DEFAULT_TYPES


def test_each_camera_has_its_own_tracks_and_diagnostics_and_a_fault_stays_with_its_camera(tmp_path):
    paints = {"front": "red", "left": "blue", "rear": "makes the runtime fail", "dead": None}
    with Rig(tmp_path) as rig:
        rig.client.listen(list(paints))
        rig.start(cameras=list(paints), frozen_after_s=0).connect(
            {f"{name}/{topic}": kind for name in paints for topic, kind in DEFAULT_TYPES.items()}
        )

        def frames():
            for name, paint in paints.items():
                for topic, message in zip(DEFAULT_TYPES, rig.messages([(CAR, paint)]) if paint else (), strict=False):
                    rig.client.publish(f"{name}/{topic}", message)
            return None, None

        def levels():
            return {name: status.level for name, status in rig.client.statuses.items()}

        rig.stream_until(lambda: levels() == {"front": OK, "left": OK, "rear": ERROR, "dead": ERROR}, frames)
        answers = [(each.topic, each.deserialize()) for each in list(rig.client.answers)]
        assert {(topic, answer.objects[0].track_id, *values(answer)) for topic, answer in answers} == {
            ("front/attributes", 1, "red"),
            ("left/attributes", 1, "blue"),
        }
        assert f"{rig.namespace}/dead/camera/image_raw" in rig.client.statuses["dead"].message


def test_an_image_without_a_mask_is_answered_at_once_and_is_no_drop(tmp_path):
    with Rig(tmp_path) as rig:
        rig.start().connect().warm_up()
        for _ in range(2):
            rig.send(rig.messages()[0], None)
            track_id = rig.ask().objects[0].track_id
        image, late_mask = rig.messages()
        (carried,) = rig.answer_to(image, None).objects
        assert (carried.track_id, carried.instance_id, carried.attributes[0].value) == (track_id, -1, "red")
        rig.answer_to(rig.messages()[0], late_mask)
        wait_for(lambda: int(rig.client.figures().get("images_without_mask", 0)) >= 2)
        assert len(rig.client.answers) == 1 and rig.client.figures()["output"] == "camera"


def test_the_pose_comes_from_odometry_and_the_camera_info_beside_a_remapped_image(tmp_path):
    with Rig(tmp_path) as rig:
        rig.start("-r", f"{topics.IMAGE}:=lens/image", camera_mounting=[1.5, 0.0, 1.4, 0.0, 0.0, 0.0])
        image_type = DEFAULT_TYPES[topics.IMAGE]
        rig.connect(
            {
                "lens/image": image_type,
                topics.SEGMENTATION: image_type,
                "lens/camera_info": CAMERA_INFO_TYPE,
                "odometry": ODOMETRY_TYPE,
            }
        )
        info = CameraInfo(height=120, width=240)

        def frame():
            image, ids = rig.messages()
            for topic, message in (
                ("odometry", Odometry(header=image.header)),
                ("lens/camera_info", info),
                ("lens/image", image),
            ):
                rig.client.publish(topic, message)
            return None, ids

        rig.stream_until(lambda: "not calibrated" in rig.client.figures().get("camera_pose", ""), frame)
        info.k = [200.0, 0.0, 120.0, 0.0, 200.0, 60.0, 0.0, 0.0, 1.0]
        rig.stream_until(lambda: rig.client.figures().get("camera_pose") == "yes", frame)


@pytest.mark.parametrize("cameras", [["front", "left"], "front,left", "[front, left]", "['front', 'left']"])
def test_cameras_may_be_a_list_or_text(cameras):
    assert parse_parameters({"cameras": cameras}).node.camera_names() == ["front", "left"]


@pytest.mark.parametrize("cameras", ["front, Front", "front-left", "0", ",".join(f"c{at}" for at in range(33))])
def test_bad_camera_names_are_refused(cameras):
    with pytest.raises(InputError, match="cameras"):
        parse_parameters({"cameras": cameras})
