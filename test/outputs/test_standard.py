import pytest
from inputs_support import header

from attr_perception.bags.message_types import class_with_defaults
from attr_perception.objects import Attribute, ObjectAttributes, Result
from attr_perception.outputs.standard import OUTPUTS
from attr_perception.taxonomy import street_taxonomy

ELEMENT = class_with_defaults("tier4_perception_msgs/msg/TrafficLightElement")
NO_ARROWS = dict.fromkeys(("arrow_left", "arrow_straight", "arrow_right"), "none")


def entry(category, track_id=7, label="", **values):
    attributes = {name: Attribute(value, 0.75, 0) for name, value in values.items()}
    return ObjectAttributes(track_id, 3, category, (10, 40, 30, 100), attributes, label, 0.5)


def built(name, *objects):
    return OUTPUTS[name].build(Result(5, list(objects), 5), header(5), street_taxonomy(), class_with_defaults)


def test_a_detection_keeps_the_detectors_class_first_and_leaves_out_doubles_and_unknowns():
    car, dog = entry("vehicle", label="truck", colour="red", form="unknown"), entry("", 0, "dog")
    first, second = built("detections", car, entry("vehicle", 0, "car"), dog).detections
    assert [(each.hypothesis.class_id, each.hypothesis.score) for each in first.results] == [
        ("truck", 0.5),
        ("colour=red", 0.75),
    ]
    box = first.bbox
    assert (first.id, box.center.position.x, box.center.position.y, box.size_x, box.size_y) == ("7", 20, 70, 20, 60)
    assert (second.id, second.results[0].hypothesis.class_id) == ("", "dog")


def test_an_annotation_is_a_closed_box_with_its_label_above():
    message = built("annotations", entry("vehicle", colour="red"))
    (outline,) = message.points
    assert outline.type == 2 and [(each.x, each.y) for each in outline.points] == [
        (10, 40),
        (30, 40),
        (30, 100),
        (10, 100),
    ]
    assert [(each.text, each.position.y, each.timestamp.nanosec) for each in message.texts] == [
        ("#7 vehicle", 25, 5),
        ("red", 40, 5),
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"state": "green"}, "GREEN CIRCLE SOLID_ON"),
        ({"state": "green", "arrow_left": "green"}, "GREEN LEFT_ARROW SOLID_ON"),
        ({"state": "green", "arrow_right": "unknown"}, "GREEN UNKNOWN SOLID_ON"),
        ({"state": "green", "arrow_right": "unknown", "kind": "pedestrian"}, "GREEN CIRCLE SOLID_ON"),
        ({"state": "red", "arrow_straight": "green"}, "RED CIRCLE SOLID_ON, GREEN UP_ARROW SOLID_ON"),
        ({"state": "yellow", "flashing": "yes"}, "AMBER CIRCLE FLASHING"),
        ({"state": "unknown"}, "UNKNOWN UNKNOWN UNKNOWN"),
        ({"state": "off"}, "UNKNOWN UNKNOWN SOLID_OFF"),
    ],
)
def test_autoware_gets_a_green_circle_only_where_no_arrow_can_limit_it(values, expected):
    (light,) = built("traffic_lights", entry("vehicle"), entry("traffic_light", **NO_ARROWS | values)).signals
    assert (light.traffic_light_id, light.traffic_light_type) == (7, "kind" in values)
    assert [[each.color, each.shape, each.status] for each in light.elements] == [
        [getattr(ELEMENT, name) for name in lamp.split()] for lamp in expected.split(",")
    ]
