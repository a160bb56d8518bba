"""Readers of a replay's folder, and ground truth for the drawn street."""

import json

import numpy as np
from inputs_support import (
    EPOCH_NS,
    PERIOD_NS,
    header,
    make,
    street,
)


def lines(out):
    return [json.loads(line) for line in (out / "attributes.jsonl").read_text().splitlines()]


def report(out):
    return json.loads((out / "report.json").read_text())


def values(out):
    return [
        sorted((each["box"], [entry["value"] for entry in each["attributes"].values()]) for each in line["objects"])
        for line in lines(out)
    ]


def labelled(topic, frames=10, turns_green=5, second_car="blue", late_ns=0):
    for number in range(frames):
        stamp_ns = EPOCH_NS + number * PERIOD_NS
        light = "red" if number < turns_green else "green"
        labels = [("vehicle", "colour", "red|green"), ("vehicle", "colour", second_car)]
        labels += [("pedestrian", "hat", "yes"), ("traffic_light", "state", light)]
        objects = []
        for track, (instance, (category, *label)) in enumerate(zip(street(number)[1], labels, strict=True), 1):
            attribute = make("attr_perception/Attribute", *label, 1.0, header(stamp_ns).stamp)
            box = np.float32(instance.box)
            objects.append(make("attr_perception/ObjectAttributes", track, 0, category, box, [attribute]))
        yield topic, stamp_ns + late_ns, make("attr_perception/ObjectAttributesArray", header(stamp_ns), objects)
