"""Streams 1080p with 15 objects, and KITTI MOTS if given, through the real node from this process at 20 Hz."""

import argparse
import itertools
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from attr_perception import settings
from attr_perception.convert.kitti import read_kitti
from attr_perception.demo import street, vehicles
from attr_perception.inputs.formats.cityscapes import id_image
from attr_perception.inputs.stamps import NS
from attr_perception.ros.client import Message, frame_messages
from attr_perception.ros.trial import trial

RATE_HZ = 20
Frames = list[list[Message]]


def kitti(root: Path, sequence: str) -> Frames:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kitti", type=Path, help="a KITTI MOTS folder with sequences 0000 and 0001")
    parser.add_argument("--frames", type=int, default=600, help="for each scene (default: %(default)s)")
    settings.add_arguments(parser)
    arguments = parser.parse_args()
    print(f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}")

    def measure(name: str, frames: Frames) -> None:
        with trial(settings.from_arguments(arguments)) as running:
            measurement = running.stream(to_and_fro(frames, arguments.frames))
            counts = [len(answer.deserialize().objects) for answer in running.client.answers]
            backend = running.client.figures()["backend"]
        print(f"{name}, {sum(counts) / len(counts):.1f} objects, {backend}: {measurement}", flush=True)

    for sequence in ("0000", "0001") if arguments.kitti else ():
        measure(f"KITTI MOTS {sequence}", kitti(arguments.kitti, sequence))
    measure("synthetic 1080p", busy_street())


if __name__ == "__main__":
    main()
