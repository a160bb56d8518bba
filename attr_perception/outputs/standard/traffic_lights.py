"""Autoware's classified lights. The constants are taken from the message's class, whatever its release."""

from collections.abc import Mapping
from typing import Any

from attr_perception.objects import UNKNOWN, Attribute, Result
from attr_perception.outputs.standard.interface import ClassOf
from attr_perception.taxonomy import Taxonomy

TYPE = "tier4_perception_msgs/msg/TrafficLightArray"
_COLOURS = {"red": "RED", "yellow": "AMBER", "green": "GREEN"}
_ARROWS = {"arrow_left": "LEFT_ARROW", "arrow_straight": "UP_ARROW", "arrow_right": "RIGHT_ARROW"}
_ABSENT = Attribute(UNKNOWN, 0.0, 0.0)


def build(result: Result, header: Any, taxonomy: Taxonomy, class_of: ClassOf) -> Any:
    light, element = (class_of(f"tier4_perception_msgs/msg/TrafficLight{name}") for name in ("", "Element"))
    signals = []
    for entry in result.objects:
        if entry.category == "traffic_light" and entry.track_id:
            is_for_walkers = entry.attributes.get("kind", _ABSENT).value == "pedestrian"
            elements = [
                element(
                    color=getattr(element, colour),
                    shape=getattr(element, shape),
                    status=getattr(element, _status(entry.attributes, colour)),
                    confidence=float(confidence),
                )
                for colour, shape, confidence in _lamps(entry.attributes, is_for_walkers)
            ]
            kind = light.PEDESTRIAN_TRAFFIC_LIGHT if is_for_walkers else light.CAR_TRAFFIC_LIGHT
            signals.append(light(traffic_light_id=entry.track_id, traffic_light_type=kind, elements=elements))
    return class_of(TYPE)(header=header, signals=signals)


def _lamps(attributes: Mapping[str, Attribute], is_for_walkers: bool) -> list[tuple[str, str, float]]:
    """Colour, shape and confidence. A green circle lets every direction go, so it needs every arrow ruled out."""
    state = attributes.get("state", _ABSENT)
    arrows = {shape: attributes[name] for name, shape in _ARROWS.items() if name in attributes and not is_for_walkers}
    lit = [(_COLOURS[each.value], shape, each.confidence) for shape, each in arrows.items() if each.value in _COLOURS]
    values = {each.value for each in arrows.values()}
    if state.value not in _COLOURS:
        return lit or [("UNKNOWN", "UNKNOWN", 0.0)]
    if state.value == "green" and "green" in values:
        return lit
    shape = "UNKNOWN" if state.value == "green" and UNKNOWN in values else "CIRCLE"
    return [(_COLOURS[state.value], shape, state.confidence), *lit]


def _status(attributes: Mapping[str, Attribute], colour: str) -> str:
    if attributes.get("flashing", _ABSENT).value == "yes":
        return "FLASHING"
    if colour != "UNKNOWN":
        return "SOLID_ON"
    return "SOLID_OFF" if attributes.get("state", _ABSENT).value == "off" else "UNKNOWN"
