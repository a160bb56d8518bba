"""What the contenders look at: real clips, and a synthetic 1080p crowd of any size."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from attr_perception.datasets.kitti import kitti_sequences, read_kitti
from attr_perception.datasets.scalabel import read_scalabel
from attr_perception.datasets.synthetic.canvas import Canvas
from attr_perception.datasets.synthetic.scenery import LAMPS, draw_backdrop, draw_light, draw_speed_sign
from attr_perception.datasets.synthetic.street import TRAFFIC
from attr_perception.datasets.synthetic.vehicles import Car
from attr_perception.errors import InputError
from attr_perception.objects import Image, Instance, Mask

HEIGHT, WIDTH, RATE_HZ = 1080, 1920, 20
CROWDS = (1, 15, 50, 200, 1000)
_LIGHT_PHASE_FRAMES = 30


class Shot(NamedTuple):
    """A frame with its true labels."""

    rgb: Image
    instances: list[Instance]
    """`instance_id` is the true track."""
    stamp: float
    labels: list[dict[str, tuple[str, ...]]]


class Scene(NamedTuple):
    """A clip that can be played again in another process."""

    name: str
    shots: Callable[[], Iterator[Shot]]


def crowd_scene(count: int, frames: int) -> Scene:
    return Scene(f"1080p, {count}", partial(_crowd, count, frames))


def kitti_scenes(data: Path) -> list[Scene]:
    root = kitti_root(data)
    return [Scene(f"KITTI {name}", partial(_clip, root, name)) for name in kitti_sequences(root)]


def bdd_scenes(data: Path) -> list[Scene]:
    files = sorted((data / "native" / "bdd100k" / "track" / "labels").glob("*.json"))
    return [Scene(f"BDD {path.stem[:8]}", partial(_clip, path, None)) for path in files]


def kitti_root(data: Path) -> Path:
    for root in (data / "native" / "kitti_mots", data):
        if (root / "instances_txt").is_dir():
            return root
    raise InputError(f"{data} has neither instances_txt nor native/kitti_mots/instances_txt")


def _clip(path: Path, sequence: str | None) -> Iterator[Shot]:
    for frame in read_kitti(path, sequence) if sequence else read_scalabel(path):
        yield Shot(frame.rgb(), frame.instances(), frame.stamp_ns / 1e9, [each.attributes for each in frame.records])


def _crowd(count: int, frames: int) -> Iterator[Shot]:
    """Objects cross the frame in lanes and grow on the way; one that leaves comes back as a new one.

    Of every ten, one is a light that changes, one a sign, and eight are cars.
    """
    backdrop = _canvas()
    draw_backdrop(backdrop)
    noise = np.random.default_rng(0).integers(0, 5, (HEIGHT + 64, WIDTH, 3), np.uint8)
    cars = [_cut_out(Car(shape, paint, 0, 14, heading, 0, 1).draw) for shape, paint, heading, *_ in TRAFFIC]
    signs = [_cut_out(partial(draw_speed_sign, x=0, z=8, limit=limit)) for limit in ("30", "50")]
    lights = [(state, _cut_out(partial(draw_light, x=0, z=8, state=state))) for state in LAMPS]
    lanes = math.ceil(math.sqrt(count * 0.7))
    per_lane = math.ceil(count / lanes)
    room = min(WIDTH / per_lane * 0.85, 400), min(HEIGHT / lanes * 0.95, 300)
    for frame in range(frames):
        rgb, instances = backdrop.rgb.copy(), []
        labels: list[dict[str, tuple[str, ...]]] = []
        for index in range(count):
            place, lane = divmod(index, lanes)
            lap, progress = divmod(place / per_lane + lane * 0.37 + frame / RATE_HZ / (6 + lane % 4), 1)
            identity = int(lap) * count + index + 1
            state, light = lights[(frame + 7 * index) // _LIGHT_PHASE_FRAMES % len(lights)]
            label, (pixels, mask) = {
                4: ("traffic light", light),
                9: ("traffic sign", signs[identity % len(signs)]),
            }.get(index % 10, ("car", cars[identity % len(cars)]))
            fit = min(room[0] / mask.shape[1], room[1] / mask.shape[0], 1) * (0.6 + 0.4 * progress)
            width, height = round(mask.shape[1] * fit), round(mask.shape[0] * fit)
            x = round((progress if lane % 2 else 1 - progress) * (WIDTH - width))
            y = round((lane + 0.5) * HEIGHT / lanes - height / 2)
            scaled = cv2.resize(mask.view(np.uint8), (width, height))
            cv2.copyTo(cv2.resize(pixels, (width, height)), scaled, rgb[y : y + height, x : x + width])
            instances.append(Instance(label, (x, y, x + width, y + height), scaled.view(bool), identity))
            labels.append({"state": (state,)} if label == "traffic light" else {})
        cv2.add(rgb, noise[frame % 64 :][:HEIGHT], rgb)
        yield Shot(rgb, instances, frame / RATE_HZ, labels)


def _canvas() -> Canvas:
    return Canvas(np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint16))


def _cut_out(draw: Callable[[Canvas], None]) -> tuple[Image, Mask]:
    canvas = _canvas()
    draw(canvas)
    covered = canvas.ids > 0
    x, y, width, height = cv2.boundingRect(covered.view(np.uint8))
    return canvas.rgb[y : y + height, x : x + width].copy(), covered[y : y + height, x : x + width].copy()
