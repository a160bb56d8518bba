"""Declares the parameters on a node, with their descriptions and ranges."""

from collections.abc import Mapping
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from attr_perception.ros.parameters import FIELDS, foreign, parse_parameters


def values_of(node: Node) -> dict[str, Any]:
    return {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}


def declare(node: Node, defaults: Mapping[str, Any]) -> None:
    """Check what the node declared from its overrides, and declare each parameter with its type and range."""
    given = values_of(node)
    parameters = parse_parameters({**defaults, **given})
    if ignored := foreign(given):
        node.get_logger().warning(f"ignored, since they are not this node's parameters: {', '.join(ignored)}")
    for name in given.keys() & FIELDS.keys():
        node.undeclare_parameter(name)
    for name, value in parameters.values().items():
        descriptor = ParameterDescriptor(description=FIELDS[name].description)
        limits = {
            key: getattr(each, key) for each in FIELDS[name].metadata for key in ("ge", "le") if hasattr(each, key)
        }
        if isinstance(value, float):
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(limits["ge"]), to_value=float(limits["le"]))
            ]
        elif limits:
            descriptor.integer_range = [IntegerRange(from_value=limits["ge"], to_value=limits["le"], step=1)]
        node.declare_parameter(name, value, descriptor, ignore_override=True)
