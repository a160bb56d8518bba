import math

import numpy as np
import pytest
from inputs_support import EPOCH_NS, header
from scipy.spatial.transform import Rotation

from attr_perception.bags.message_types import class_with_defaults
from attr_perception.errors import InputError
from attr_perception.inputs.ego import Ego, Viewpoints, info_topic_beside, parse_mountings
from attr_perception.inputs.settings import InputSettings

MS, SIZE = 1_000_000, (480, 640)
OPTICAL = (-math.pi / 2, 0, -math.pi / 2)


def new(kind, **fields):
    return class_with_defaults(kind.replace("/", "/msg/") if "/" in kind else f"geometry_msgs/msg/{kind}")(**fields)


def quaternion(angles):
    return new("Quaternion", **dict(zip("xyzw", Rotation.from_euler("xyz", angles).as_quat(), strict=True)))


def odometry(ms, x, yaw=0.0):
    pose = new("PoseWithCovariance", pose=new("Pose", position=new("Point", x=x), orientation=quaternion((0, 0, yaw))))
    return new("nav_msgs/Odometry", header=header(EPOCH_NS + ms * MS), child_frame_id="base_link", pose=pose)


def transforms(*links):
    return new(
        "tf2_msgs/TFMessage",
        transforms=[
            new(
                "TransformStamped",
                header=new("std_msgs/Header", frame_id=parent),
                child_frame_id=child,
                transform=new("Transform", translation=new("Vector3", x=x), rotation=quaternion(angles)),
            )
            for parent, child, x, angles in links
        ],
    )


def viewpoints(mounting="2 0 0 0 0 0", links=(), **info):
    found = Viewpoints(Ego(), next(iter(parse_mountings(mounting)), None))
    lens = {"k": np.array([500, 0, 320, 0, 500, 240, 0, 0, 1.0]), "height": 480, "width": 640} | info
    found.add_camera_info(new("sensor_msgs/CameraInfo", **lens))
    found.ego.add_transforms(transforms(*links))
    for message in (odometry(0, 0), odometry(100, 1, 0.2)):
        found.ego.add_odometry(message)
    return found


def at(found, ms, size=SIZE):
    return found.at(header(0), EPOCH_NS + ms * MS, size)


@pytest.mark.parametrize("ms", [0, 50, 100, 200])
@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"mounting": "[2, 0.0, 0, 0, 0, -0]"},
        {"mounting": "", "links": [("base_link", "roof", 2, (0, 0, 0)), ("/roof", "camera", 0, OPTICAL)]},
        {"mounting": "", "links": [("axle", "base_link", 1, (0, 0, 0)), ("axle", "camera", 3, OPTICAL)]},
        {"mounting": "", "links": [("base_link", "camera", 2, (0, 0, 0))]},
    ],
)
def test_the_pose_is_the_optical_frames_at_the_images_stamp(keywords, ms):
    pose, yaw = at(viewpoints(**keywords), ms).pose, 0.002 * ms
    ahead = np.array([math.cos(yaw), math.sin(yaw), 0])
    assert np.allclose(pose[:3, 3], (ms / 100, 0, 0) + 2 * ahead)
    assert np.allclose(pose[:3, 2], ahead) and np.allclose(pose[:3, 1], (0, 0, -1))


def test_the_intrinsics_follow_a_scaled_image():
    assert at(viewpoints(), 0, (240, 320)).intrinsics.tolist() == [[250, 0, 160], [0, 250, 120], [0, 0, 1]]


@pytest.mark.parametrize(
    ("keywords", "ms", "cause"),
    [
        ({}, 400, "no odometry is near"),
        ({}, -50, "no odometry is near"),
        ({"k": np.zeros(9)}, 0, "not calibrated"),
        ({"width": 1280}, 0, "is for 1280 x 480"),
        ({"mounting": "0 0 0 1.57 0 0"}, 0, "not upright"),
        ({"mounting": ""}, 0, "does not lead from 'base_link' to 'camera'"),
        ({"mounting": "", "links": [("a", "camera", 0, OPTICAL), ("camera", "a", 0, OPTICAL)]}, 0, "does not lead"),
    ],
)
def test_what_cannot_give_a_pose_gives_none_and_says_why(keywords, ms, cause):
    found = viewpoints(**keywords)
    assert at(found, ms) is None and cause in found.problem


def test_poses_start_again_when_a_bag_loops():
    found = viewpoints()
    found.ego.add_odometry(odometry(-5000, 7))
    assert at(found, -5000).pose[0, 3] == 9


@pytest.mark.parametrize("text", ["1 2 3", "1 0 1.5 0 0 90", "1,5 0 0 0 0 0", "x", "nan 0 0 0 0 0"])
def test_a_bad_mounting_is_refused(text):
    with pytest.raises(ValueError, match="camera_mounting"):
        InputSettings(camera_mounting=text)


def test_each_camera_needs_a_mounting_if_any_has_one():
    with pytest.raises(InputError, match="each of 2"):
        InputSettings(camera_mounting="0 0 0 0 0 0").mountings(2)


def test_the_camera_info_lies_beside_the_image():
    assert {info_topic_beside(f"/cam0/{name}") for name in ("image_raw", "image/compressed")} == {"/cam0/camera_info"}
