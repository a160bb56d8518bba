"""Streams 1080p with 15 objects, and KITTI MOTS, through the real node at 20 Hz."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from attr_perception.datasets.kitti import kitti_sequences, read_kitti
from attr_perception.datasets.synthetic import street, vehicles
from attr_perception.inputs.formats.cityscapes import id_image
from attr_perception.ros.client import Message, frame_messages
from attr_perception.ros.trial import Trial
from attr_perception.stamps import NS

RATE_HZ = 20
Frames = list[list[Message]]


def kitti_frames(root: Path, sequence: str) -> Frames:
    return [
        frame_messages(0, frame.rgb(), id_image(frame.instances(), *frame.size)[0])
        for frame in read_kitti(root, sequence)
    ]


def busy_street() -> Frames:
    """Twelve moving cars, a light and two signs, all in view throughout."""
    places = [(0, x, 16.5) for x in (-8, -2.6, 4)] + [(180, x, 21) for x in (-9.5, -3, 5, 11)]
    places += [(270, -3.5, 28), (270, -3.2, 40), (90, 3, 29), (90, 1.6, 36), (90, 0, 42)]
    shapes = itertools.cycle((vehicles.SEDAN, vehicles.HATCHBACK))
    paints = itertools.cycle((street.RED, street.WHITE, street.BLUE, street.GREY, street.GREEN))
    scene = street.Street(1920, 1080, [(next(shapes), next(paints), *place, 0, 0.8) for place in places])
    return [frame_messages(0, *scene.frame(number / RATE_HZ)) for number in range(40)]


def to_and_fro(frames: Frames, count: int) -> Iterator[Message]:
    """The frames forwards and backwards, so that motion stays continuous."""
    for number, frame in zip(range(count), itertools.cycle(frames + frames[-2:0:-1]), strict=False):
        yield from [message.restamped(NS + number * NS // RATE_HZ, number / RATE_HZ) for message in frame]


def report_node(root: Path | None, count: int, settings: dict[str, Any]) -> None:
    clips = {f"KITTI MOTS {name}": partial(kitti_frames, root, name) for name in kitti_sequences(root)} if root else {}
    for name, make in (clips | {"synthetic 1080p": busy_street}).items():
        frames = make()
        with Trial(settings) as running:
            measurement = running.stream(to_and_fro(frames, count))
            objects = fmean(len(answer.deserialize().objects) for answer in running.client.answers)
        print(f"{name}, {objects:.1f} objects: {measurement}", flush=True)
