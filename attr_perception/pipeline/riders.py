"""A rider and their mount are one road user: they face and move one way."""

from collections.abc import Sequence

from attr_perception.objects import UNKNOWN, Attribute
from attr_perception.pipeline.frame import Sighting
from attr_perception.tracking.overlap import seats
from attr_perception.tracking.silhouettes import boxes_of


def join_riders(sightings: Sequence[Sighting], must_answer: bool) -> None:
    """Changes the results of each pair."""
    for category in dict.fromkeys(each.category for each in sightings if each.category.rides):
        riders = [each for each in sightings if each.category is category]
        if mounts := [each for each in sightings if each.category.name == category.rides]:
            for rider, mount in seats(*(boxes_of([each.instance for each in group]) for group in (riders, mounts))):
                _join(riders[rider], mounts[mount], must_answer)


def _join(rider: Sighting, mount: Sighting, must_answer: bool) -> None:
    of_rider, of_mount = rider.result.attributes, mount.result.attributes
    for name in of_rider.keys() & of_mount.keys():
        spec = mount.category.attributes.get(name)
        # A number's confidence is for its category's own tolerance, and the mount is the steadier of the two.
        if spec is None or (spec.number and spec.mirror):
            of_rider[name] = of_mount[name]
        elif spec.mirror:
            of_rider[name] = of_mount[name] = _agreed(of_rider[name], of_mount[name], must_answer)


def _agreed(first: Attribute, second: Attribute, must_answer: bool) -> Attribute:
    doubter, surer = sorted((first, second), key=lambda each: (each.value != UNKNOWN, each.confidence))
    if doubter.value in (UNKNOWN, surer.value) or must_answer:
        return surer
    return Attribute(UNKNOWN, surer.confidence - doubter.confidence, surer.stamp)
