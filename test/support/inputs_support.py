"""Messages of every input format, and bags of them. They are rosbags' classes, which have rclpy's fields."""

import json

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from attr_perception.bags.message_types import typestore
from attr_perception.inputs.intake import Intake
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Instance

STORE = typestore()
EPOCH_NS, PERIOD_NS = 1_790_000_000_123_456_789, 50_000_000
HEIGHT, WIDTH = 120, 160
NUMBERS = {
    "cityscapes": {"car": 26, "person": 24, "traffic light": 19},
    "kitti_mots": {"car": 1, "person": 2},
    "carla": {"car": 14, "person": 12, "traffic light": 7},
    "gazebo": {"car": 10, "person": 40, "traffic light": 3},
}
GAZEBO_NAMES = "10=car, 40=person, 3=traffic light"


def make(kind, *fields):
    package, name = kind.split("/")
    return STORE.types[f"{package}/msg/{name}"](*fields)


def header(stamp_ns):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), "camera")


def image_message(pixels, encoding, stamp_ns=EPOCH_NS, padding=0, big_endian=False):
    ordered = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=99)
    size = pixels.shape[:2]
    return make("sensor_msgs/Image", header(stamp_ns), *size, encoding, int(big_endian), rows.shape[1], rows.ravel())


def compressed_message(pixels, suffix, stamp_ns=EPOCH_NS, label=None):
    return make("sensor_msgs/CompressedImage", header(stamp_ns), label or suffix, cv2.imencode(f".{suffix}", pixels)[1])


def street(number=0, light="red"):
    """A picture and its instances: an L-shaped red car that drives, a blue car, a green person and a light."""
    rgb = np.random.default_rng(number).integers(90, 130, (HEIGHT, WIDTH, 3), np.uint8)
    x = 4 + 2 * (number % 20)
    bent = np.ones((30, 40), bool)
    bent[:10, :16] = False
    instances = [
        Instance("car", (x, 50, x + 40, 80), bent),
        Instance("car", (100, 70, 150, 110), np.ones((40, 50), bool)),
        Instance("person", (110, 10, 130, 50), np.ones((40, 20), bool)),
        Instance("traffic light", (20, 4, 36, 36), np.ones((32, 16), bool)),
    ]
    for instance, channel in zip(instances, (0, 2, 1, int(light == "green")), strict=True):
        x0, y0, x1, y1 = instance.box
        rgb[y0:y1, x0:x1][instance.mask] -= 90
        rgb[y0:y1, x0:x1, channel][instance.mask] += 200
    return rgb, instances


def segmentation_message(name, instances, stamp_ns=EPOCH_NS):
    if name in ("yolo_msgs", "vision_msgs"):
        detection = _yolo_detection if name == "yolo_msgs" else _vision_detection
        kind = "yolo_msgs/DetectionArray" if name == "yolo_msgs" else "vision_msgs/Detection2DArray"
        return make(kind, header(stamp_ns), [detection(each, str(7 + at)) for at, each in enumerate(instances)])
    channels, number_type, encoding = {
        "carla": (4, np.uint8, "bgra8"),
        "gazebo": (3, np.uint8, "rgb8"),
        "isaac_sim": (1, np.int32, "32SC1"),
    }.get(name, (1, np.uint16, "16UC1"))
    pixels = np.zeros((HEIGHT, WIDTH, channels), number_type)
    pixels[:] = {"carla": (0, 0, 1, 255), "cityscapes": 7, "kitti_mots": 10_000}.get(name, 0)
    for at, instance in enumerate(instances):
        x0, y0, x1, y1 = instance.box
        number = NUMBERS.get(name, {}).get(instance.label, 0)
        bare = name == "cityscapes" and instance.label == "traffic light"
        values = {"carla": (1, at, number, 255), "gazebo": (at + 1, 0, number), "isaac_sim": at + 2}
        if number or name == "isaac_sim":
            pixels[y0:y1, x0:x1][instance.mask] = values.get(name, number if bare else number * 1000 + at)
    return image_message(pixels, encoding, stamp_ns)


def isaac_labels(instances, stamp_ns=EPOCH_NS):
    names = {str(at + 2): {"class": instance.label} for at, instance in enumerate(instances)}
    time = dict(zip(("sec", "nanosec"), divmod(stamp_ns, 10**9), strict=True))
    return make("std_msgs/String", json.dumps({"0": "BACKGROUND", "1": "UNLABELLED", **names, "time_stamp": time}))


def _pose():
    return make(
        "geometry_msgs/Pose", make("geometry_msgs/Point", 0, 0, 0), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
    )


def _centre(package, box):
    return make(f"{package}/Pose2D", make(f"{package}/Point2D", (box[0] + box[2]) / 2, (box[1] + box[3]) / 2), 0)


def _yolo_detection(instance, track):
    x0, y0, x1, y1 = instance.box
    outlines, _ = cv2.findContours(instance.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = [make("yolo_msgs/Point2D", float(x + x0), float(y + y0)) for each in outlines for x, y in each[:, 0]]
    box = make(
        "yolo_msgs/BoundingBox2D", _centre("yolo_msgs", instance.box), make("yolo_msgs/Vector2", x1 - x0, y1 - y0)
    )
    box3d = make("yolo_msgs/BoundingBox3D", _pose(), make("geometry_msgs/Vector3", 0, 0, 0), "")
    keypoints = make("yolo_msgs/KeyPoint2DArray", []), make("yolo_msgs/KeyPoint3DArray", [], "")
    mask = make("yolo_msgs/Mask", HEIGHT, WIDTH, points)
    return make("yolo_msgs/Detection", 0, instance.label, 0.9, track, box, box3d, mask, *keypoints)


def _vision_detection(instance, track):
    x0, y0, x1, y1 = instance.box
    pose = make("geometry_msgs/PoseWithCovariance", _pose(), np.zeros(36))
    results = [
        make("vision_msgs/ObjectHypothesisWithPose", make("vision_msgs/ObjectHypothesis", *guess), pose)
        for guess in (("kite", 0.1), (instance.label, 0.9))
    ]
    box = make("vision_msgs/BoundingBox2D", _centre("vision_msgs", instance.box), x1 - x0, y1 - y0)
    return make("vision_msgs/Detection2D", header(0), results, box, track)


def intake_for(name="cityscapes", **settings):
    defaults = {"class_names": GAZEBO_NAMES} if name == "gazebo" else {}
    return Intake(InputSettings(segmentation_format=name, **defaults | settings), "/camera", "/masks")


def drive(frames=10, name="cityscapes", start_ns=EPOCH_NS, offset_ns=0, topics=("/camera", "/masks")):
    """Entries of topic, time and message. The light turns green in frame 5."""
    for number in range(frames):
        stamp_ns = start_ns + number * PERIOD_NS
        rgb, instances = street(number, "red" if number < 5 else "green")
        yield topics[0], stamp_ns, image_message(rgb, "rgb8", stamp_ns)
        yield topics[1], stamp_ns + 1, segmentation_message(name, instances, stamp_ns + offset_ns)
        if name == "isaac_sim":
            yield "/semantic_labels", stamp_ns + 2, isaac_labels(instances, stamp_ns)


def record(path, entries, storage="MCAP", compression="NONE"):
    """`storage` is MCAP, SQLITE3 or ROS1."""
    if storage == "ROS1":
        store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
    else:
        store, writer = STORE, rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time_ns, message in entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            if storage == "ROS1":
                message.header.seq = 0
            raw = (store.serialize_ros1 if storage == "ROS1" else store.serialize_cdr)(message, kind)
            writer.write(connections[topic], time_ns, raw)
    return path
