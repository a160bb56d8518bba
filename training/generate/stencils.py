"""Real lights whose round lamp is given another shape.

Real lights are nearly all round, so without these a network meets arrows and figures almost only in drawings.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.objects import Image
from attr_perception.pictures import read_image
from attr_perception.training.generate.camera import LIGHT, Sample, cut_out, tightly_cropped
from attr_perception.training.generate.canvas import Canvas
from attr_perception.training.generate.dice import Dice, Pixels
from attr_perception.training.generate.lamps import DIRECTIONS, Lamp, arrow_labels, draw_lamp

MIN_RADIUS, MIN_STRENGTH, MIN_ROUNDNESS = 3.2, 35, 0.68
# Some stay round, or "retouched" would mean "arrow".
SHAPES = {"disc": 3, "left": 2, "straight": 2.4, "right": 2, "figure": 1.2}
COLOURS = {"red": 35, "yellow": 12, "green": 53}
_FIGURES = {"red": "standing", "green": "walking"}
_HUES = {"red": (1, -0.7, -0.3), "yellow": (0.5, 0.5, -1), "green": (-1, 0.8, 0.2)}
_RESOLUTION, _REACH = 24, 1.5


class Stenciller:
    """Turns real round lamps into arrows and figures."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._lights: dict[str, list[tuple[Sample, Lamp]]] = {}
        for sample, lamp in _round_lights(records):
            self._lights.setdefault(lamp.colour, []).append((sample, lamp))
        if not self._lights:
            raise InputError(
                f"no light has a `state` and a round lamp of that colour, {2 * MIN_RADIUS} px wide or more"
            )

    def __call__(self, index: int, dice: Dice) -> Sample:
        sample, lamp = dice.choice(self._lights[dice.weighted({colour: COLOURS[colour] for colour in self._lights})])
        shape = dice.weighted(SHAPES)
        lamp = replace(lamp, shape=_FIGURES.get(lamp.colour, "disc") if shape == "figure" else shape)
        kind = "pedestrian" if lamp.shape in _FIGURES.values() else "vehicle"
        attributes = {"state": lamp.colour, "kind": kind} | arrow_labels([lamp])
        sample = replace(sample, rgb=_reshaped(sample, lamp, dice), attributes=attributes)
        return tightly_cropped(sample, dice) if dice.chance(0.25) else sample


def _round_lights(records: Sequence[Record]) -> Iterator[tuple[Sample, Lamp]]:
    for record in records:
        labels = {name: tuple(values) for name, values in {**record.soft_labels, **record.attributes}.items()}
        is_plain = all(labels.get(f"arrow_{each}", ("none",)) == ("none",) for each in DIRECTIONS)
        state = labels.get("state", ())
        if is_plain and labels.get("kind") != ("pedestrian",) and len(state) == 1 and state[0] in _HUES:
            frame = read_image(record.image)
            sample = cut_out(LIGHT, frame, record.instance(*frame.shape[:2]).box, None, {})
            if lamp := _round_lamp(sample, state[0]):
                yield sample, lamp


def _inside(sample: Sample) -> tuple[slice, slice]:
    x0, y0, x1, y1 = map(round, sample.box)
    return slice(y0, y1), slice(x0, x1)


def _round_lamp(sample: Sample, colour: str) -> Lamp | None:
    """None unless the box has one patch of that colour, and it is a disc."""
    strength = np.zeros(sample.rgb.shape[:2], np.float32)
    strength[_inside(sample)] = sample.rgb[_inside(sample)] @ np.array(_HUES[colour])
    if strength.max() < MIN_STRENGTH:
        return None
    # The hull takes in a core that has burnt out to white.
    hull = cv2.convexHull(np.argwhere(strength > strength.max() / 2)[:, ::-1].astype(np.int32))
    (x, y), reach = cv2.minEnclosingCircle(hull)
    lit = np.zeros(strength.shape, np.uint8)
    cv2.fillConvexPoly(lit, hull, (1,))
    brightness, radius = sample.rgb.max(2)[lit > 0], float(np.sqrt(lit.sum() / np.pi))
    is_filled = np.quantile(brightness, 0.1) > 0.5 * brightness.max()
    is_round = radius**2 >= MIN_ROUNDNESS * (reach + 0.5) ** 2
    return Lamp(colour, "disc", x, y, radius) if radius >= MIN_RADIUS and is_round and is_filled else None


def _reshaped(sample: Sample, lamp: Lamp, dice: Dice) -> Image:
    """Puts the lamp out, and lights the shape with the lamp's own pixels."""
    pixels, hue = sample.rgb.astype(np.float32), np.array(_HUES[lamp.colour], np.float32)
    grid: Any = np.indices(pixels.shape[:2], np.float32)
    rows, columns = grid
    distance, strength = np.hypot(columns - lamp.x, rows - lamp.y) / lamp.radius, pixels @ hue
    on_lamp = distance < 1
    halo = (3 * strength / max(strength[on_lamp].max(), 1)).clip(0, 1) * (2.5 - distance).clip(0, 1)
    put_out = cv2.GaussianBlur(np.maximum(halo, (4 - 2.5 * distance).clip(0, 1)), (0, 0), 0.8)[..., None]
    housing = np.quantile(pixels[_inside(sample)], 0.25, axis=(0, 1))
    dark = pixels + put_out * dice.uniform(0.88, 1) * (housing - pixels)

    inner = dice.uniform(0.55, 0.85)
    across, down = lamp.x + (columns - lamp.x) * inner, lamp.y + (rows - lamp.y) * inner
    light = cv2.remap(pixels, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shape = _stencil(lamp, columns, rows, dice)
    tint = pixels[on_lamp][strength[on_lamp].argmax()]
    glow = cv2.GaussianBlur(shape, (0, 0), lamp.radius * dice.uniform(0.25, 0.6))[..., None] * dice.uniform(0.1, 0.9)
    glowing = dark + glow * (tint - dark).clip(0)
    return np.asarray((glowing + shape[..., None] * (light - glowing)).clip(0, 255), np.uint8)


def _stencil(lamp: Lamp, columns: Pixels, rows: Pixels, dice: Dice) -> Pixels:
    """From 0 to 1, as a lens and a sensor show it: blurred, and fatter where it is overexposed."""
    canvas, radius = Canvas(2 * _REACH, 2 * _REACH, _RESOLUTION), lamp.radius * dice.uniform(0.9, 1.15)
    draw_lamp(canvas, replace(lamp, x=0, y=0, radius=1), dice)
    drawn = canvas.pixels[..., :3].max(2).astype(np.float32)
    blur = dice.uniform(0.45 / radius, max(0.2, 0.6 / radius))
    blurred = cv2.GaussianBlur(drawn, (0, 0), blur * _RESOLUTION)
    shape = (blurred / blurred.max() * dice.uniform(1, 1.7)).clip(0, 1)
    across, down = (
        ((at - middle) / radius + _REACH) * _RESOLUTION for at, middle in ((columns, lamp.x), (rows, lamp.y))
    )
    return np.asarray(cv2.remap(shape, across, down, cv2.INTER_LINEAR))
