"""One file for each way of publishing a segmentation."""

from attr_perception.inputs.formats.carla import Carla
from attr_perception.inputs.formats.cityscapes import Cityscapes
from attr_perception.inputs.formats.gazebo import Gazebo
from attr_perception.inputs.formats.interface import SegmentationFormat
from attr_perception.inputs.formats.isaac_sim import IsaacSim
from attr_perception.inputs.formats.kitti_mots import KittiMots
from attr_perception.inputs.formats.vision_msgs import VisionMsgs
from attr_perception.inputs.formats.yolo_msgs import YoloMsgs

FORMATS: dict[str, type[SegmentationFormat]] = {
    "cityscapes": Cityscapes,
    "kitti_mots": KittiMots,
    "carla": Carla,
    "gazebo": Gazebo,
    "isaac_sim": IsaacSim,
    "yolo_msgs": YoloMsgs,
    "vision_msgs": VisionMsgs,
}
