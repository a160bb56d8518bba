from launch import LaunchDescription

from attr_perception.ros.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("vadn_node")
