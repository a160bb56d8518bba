"""What the two launch files share."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import LifecycleNode

from attr_perception.ros import topics

_TOPICS = {
    "image_topic": topics.IMAGE,
    "segmentation_topic": topics.SEGMENTATION,
    "labels_topic": topics.LABELS,
    "camera_info_topic": topics.CAMERA_INFO,
    "odometry_topic": topics.ODOMETRY,
    "attributes_topic": topics.ATTRIBUTES,
}
_PARAMETERS = {
    "model": "a shipped model or a model folder",
    "backend": "auto, onnxruntime, tensorrt or torch",
    "segmentation_format": "what the segmenter publishes",
    "output": "auto, pairs or camera",
    "cameras": "names for several cameras in one node, as front,left",
    "autostart": "false leaves the transitions to a lifecycle manager",
    "use_sim_time": "follow /clock",
}


def describe_launch(executable: str) -> LaunchDescription:
    arguments = {
        "namespace": ("", "of the node and its topics"),
        "params_file": ("node.yaml", "a parameter file of yours, or the name of one in the package's config/"),
        **{name: (topic, "remaps this topic") for name, topic in _TOPICS.items()},
        **{name: ("", f"{text}; overrides the parameter file") for name, text in _PARAMETERS.items()},
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_node, args=[executable])])


def _node(context: Any, executable: str) -> list[LifecycleNode]:
    given = context.launch_configurations
    overrides = {name: given[name] for name in _PARAMETERS if given[name]}
    if "use_sim_time" in overrides:
        overrides["use_sim_time"] = overrides["use_sim_time"].lower() in ("true", "1", "yes", "on")
    node = LifecycleNode(
        package="attr_perception",
        executable=executable,
        name=executable,
        namespace=given["namespace"],
        parameters=[str(_parameter_file(given["params_file"])), *([overrides] if overrides else [])],
        remappings=[(topic, given[name]) for name, topic in _TOPICS.items()],
        output="screen",
    )
    return [node]


def _parameter_file(name: str) -> Path:
    """launch_ros would only warn of a missing file, and start with defaults."""
    config = Path(get_package_share_directory("attr_perception"), "config")
    for path in (Path(name).expanduser(), config / name):
        if path.is_file():
            return path.absolute()
    raise FileNotFoundError(f"params_file '{name}' is neither a file nor in {config}")
