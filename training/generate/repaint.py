"""Real vehicles in new paint: a street has too few blue, green, yellow and brown ones to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.objects import Image, Mask
from attr_perception.pictures import read_image
from attr_perception.training.generate.camera import VEHICLE, Sample, cut_out
from attr_perception.training.generate.dice import Dice

MIN_PROBABILITY = 0.8
MIN_SIDE = 24
# The shades of each colour: ranges of hue in degrees, saturation, and brightness as a share of white paint's.
PAINTS: dict[str, dict[str, tuple[tuple[float, float], ...]]] = {
    "red": {"red": ((-14, 6), (0.65, 0.92), (0.4, 0.95))},
    "blue": {"blue": ((198, 232), (0.45, 0.9), (0.4, 0.95)), "dark blue": ((212, 232), (0.5, 0.8), (0.22, 0.42))},
    "green": {"green": ((85, 165), (0.4, 0.85), (0.35, 0.8)), "dark green": ((120, 168), (0.45, 0.8), (0.2, 0.36))},
    "yellow": {"yellow": ((48, 59), (0.6, 0.95), (0.9, 1.15))},
    "brown": {"brown": ((18, 32), (0.4, 0.7), (0.3, 0.55)), "beige": ((30, 42), (0.24, 0.38), (0.62, 0.85))},
    "grey": {"silver": ((195, 230), (0, 0.07), (0.55, 0.7)), "dark grey": ((195, 230), (0, 0.1), (0.35, 0.52))},
}
REPAINTED_GREYS = 0.4
# Some keep their colour, or "cut out like this" would mean "colourful".
SHARES = {"red": 1.2, "blue": 2.2, "green": 1.5, "yellow": 1.3, "brown": 1.4, "white": 1.2, "grey": 1.8, "black": 1.2}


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

        self._pale = coloured("white", "grey")
        self._unpainted = {colour: coloured(colour) for colour in ("white", "grey", "black")}
        if not self._pale:
            raise InputError(f"{source}: no object has a mask and a model-labelled `colour` of white or grey")

    def __call__(self, index: int, dice: Dice) -> Sample:
        colour = dice.weighted(
            {name: share for name, share in SHARES.items() if name in PAINTS or self._unpainted[name]}
        )
        unpainted = self._unpainted.get(colour)
        if colour in PAINTS and dice.chance(REPAINTED_GREYS):
            unpainted = None
        for _ in range(100):
            record = dice.choice(unpainted or self._pale)
            frame = read_image(record.image)
            instance = record.instance(*frame.shape[:2])
            sample = cut_out(VEHICLE, frame, instance.box, instance.mask, {"colour": colour})
            if unpainted:
                return sample
            mask = np.asarray(sample.mask)
            # Paint does not show on a body in deep shade.
            if mask.any() and np.percentile(sample.rgb[mask], 75) > 110:
                return replace(sample, rgb=_paint(sample.rgb, mask, colour, dice))
        raise InputError("too few white or grey vehicles are bright enough to repaint")


def _paint(rgb: Image, mask: Mask, colour: str, dice: Dice) -> Image:
    """Bright, colourless pixels are taken for bodywork; glass, tyres and tail lights stay much as they are."""
    hue, saturation, brightness = (dice.uniform(*limits) for limits in dice.choice(list(PAINTS[colour].values())))
    paint = cv2.cvtColor(np.array([[(hue % 360, saturation, brightness)]], np.float32), cv2.COLOR_HSV2RGB)
    grey = rgb.mean(axis=2, dtype=np.float32)
    body = max(float(np.percentile(grey[mask], 75)), 1)
    if colour == "grey":
        # A body that is grey already would turn black.
        paint = np.minimum(paint * 235 / body, 1)
    lamps = ((rgb[..., 0] - grey) / 25 - 0.5).clip(0, 1)
    weight = cv2.GaussianBlur(mask * (grey / body * 4 - 0.5).clip(0, 1) * (1 - lamps), (0, 0), 0.6)
    gloss = ((grey - body) / 255).clip(0, 1) * dice.uniform(0.3, 1)
    painted = grey[..., None] * paint + 255 * gloss[..., None] * (1 - paint).clip(0)
    return np.asarray((rgb + (painted - rgb) * weight[..., None]).clip(0, 255), np.uint8)
