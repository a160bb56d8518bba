"""Real vehicles in new paint: a street has too few blue, green, yellow and brown ones to learn from."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.objects import Image, Mask
from attr_perception.pictures import read_image
from attr_perception.training.generate.camera import SURROUNDINGS, Sample
from attr_perception.training.generate.dice import Dice

VEHICLE = "vehicle"
MIN_PROBABILITY = 0.8
MIN_SIDE = 24
LARGEST = 128
# Ranges of hue in degrees, saturation, and brightness as a share of white paint's.
PAINTS = {
    "red": ((-14, 6), (0.65, 0.92), (0.4, 0.95)),
    "blue": ((198, 232), (0.45, 0.9), (0.35, 0.95)),
    "green": ((85, 165), (0.4, 0.85), (0.3, 0.8)),
    "yellow": ((43, 58), (0.6, 0.95), (0.9, 1.15)),
    "brown": ((18, 32), (0.4, 0.7), (0.3, 0.55)),
}
# Some keep their colour, or "cut out like this" would mean "colourful".
SHARES = {"red": 1.2, "blue": 2.2, "green": 1.5, "yellow": 1.3, "brown": 1, "white": 1, "grey": 1.2, "black": 1.2}


class Repainter:
    """Gives real vehicles new colours."""

    def __init__(self, records: Sequence[Record], source: Path) -> None:
        usable = [
            record
            for record in records
            if record.segmentation and min(record.box[2] - record.box[0], record.box[3] - record.box[1]) >= MIN_SIDE
        ]

        def coloured(*colours: str) -> list[Record]:
            return [
                record
                for record in usable
                if sum(record.soft_labels.get("colour", {}).get(colour, 0) for colour in colours) >= MIN_PROBABILITY
            ]

        self._models = {
            colour: coloured("white", "grey") if colour in PAINTS else coloured(colour) for colour in SHARES
        }
        if not self._models["red"]:
            raise InputError(f"{source}: no object has a mask and a model-labelled `colour` of white or grey")

    def __call__(self, index: int, dice: Dice) -> Sample:
        colour = dice.weighted({colour: share for colour, share in SHARES.items() if self._models[colour]})
        for _ in range(100):
            rgb, mask, box = _window(dice.choice(self._models[colour]))
            # Paint does not show on a body in deep shade.
            if colour not in PAINTS or (mask.any() and np.percentile(rgb[mask], 75) > 110):
                painted = _paint(rgb, mask, colour, dice) if colour in PAINTS else rgb
                return Sample(VEHICLE, painted, (box[0], box[1], box[2], box[3]), mask, {"colour": colour})
        raise InputError("too few white or grey vehicles are bright enough to repaint")


def _window(record: Record) -> tuple[Image, Mask, list[float]]:
    rgb = read_image(record.image)
    instance = record.instance(*rgb.shape[:2])
    x0, y0, x1, y1 = map(int, instance.box)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    mask[y0:y1, x0:x1] = np.asarray(instance.mask)
    pad_x, pad_y = round((x1 - x0) * SURROUNDINGS), round((y1 - y0) * SURROUNDINGS)
    left, top = max(x0 - pad_x, 0), max(y0 - pad_y, 0)
    scale = min(LARGEST / max(x1 - x0, y1 - y0), 1)
    picture, coverage = (
        cv2.resize(layer[top : y1 + pad_y, left : x1 + pad_x], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for layer in (rgb, mask)
    )
    box = [edge * scale for edge in (x0 - left, y0 - top, x1 - left, y1 - top)]
    return np.asarray(picture, np.uint8), coverage > 0, box


def _paint(rgb: Image, mask: Mask, colour: str, dice: Dice) -> Image:
    """Bright, colourless pixels are taken for bodywork; glass, tyres and tail lights stay much as they are."""
    hue, saturation, brightness = (dice.uniform(*limits) for limits in PAINTS[colour])
    paint = cv2.cvtColor(np.array([[(hue % 360, saturation, brightness)]], np.float32), cv2.COLOR_HSV2RGB)
    grey = rgb.mean(axis=2, dtype=np.float32)
    body = max(float(np.percentile(grey[mask], 75)), 1)
    lamps = ((rgb[..., 0] - grey) / 25 - 0.5).clip(0, 1)
    weight = cv2.GaussianBlur(mask * (grey / body * 4 - 0.5).clip(0, 1) * (1 - lamps), (0, 0), 0.6)
    gloss = ((grey - body) / 255).clip(0, 1) * dice.uniform(0.3, 1)
    painted = grey[..., None] * paint + 255 * gloss[..., None] * (1 - paint).clip(0)
    return np.asarray((rgb + (painted - rgb) * weight[..., None]).clip(0, 255), np.uint8)
