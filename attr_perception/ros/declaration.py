"""Declares the parameters on a node, with their descriptions and ranges."""

from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from attr_perception.ros.settings import FIELDS, foreign, parse


def values_of(node: Node) -> dict[str, Any]:
    return {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}


def declare(node: Node, defaults: Mapping[str, Any]) -> None:
    """Check what the node declared from its overrides, and declare each parameter with its type and range."""
    given = values_of(node)
    parameters = parse({**defaults, **given})
    if ignored := foreign(given):
        node.get_logger().warning(f"ignored, since they are not this node's parameters: {', '.join(ignored)}")
    for name in given.keys() & FIELDS.keys():
        node.undeclare_parameter(name)
    for group in parameters:
        for setting in fields(group):
            value = getattr(group, setting.name)
            node.declare_parameter(setting.name, value, _descriptor(setting), ignore_override=True)


def _descriptor(setting: "Field[Any]") -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=setting.metadata["description"])
    if limits := setting.metadata["range"]:
        if isinstance(setting.default, float):
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(limits[0]), to_value=float(limits[1]))
            ]
        else:
            descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1], step=1)]
    return descriptor
