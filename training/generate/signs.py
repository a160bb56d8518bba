"""Traffic signs as a camera sees them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from attr_perception.training.generate.camera import (
    SIGN,
    UNREADABLE,
    Backgrounds,
    Sample,
    Stage,
    cropped,
    tightly_cropped,
)
from attr_perception.training.generate.canvas import Canvas, Drawing
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.generate.other_signs import OtherFaces
from attr_perception.training.generate.sign_faces import Faces

TYPES = {
    "speed_limit": 44,
    "stop": 3,
    "yield": 3,
    "no_entry": 3,
    "no_vehicles": 2.5,
    "no_overtaking": 4,
    "priority_road": 2.5,
    "warning": 6,
    "mandatory": 5,
    "end_of_restriction": 5,
    "other": 28,
    "back": 5,
    "background": 2.5,
}
# Signs whose type or number rests on a detail cannot be told apart when as small as the rest.
SMALLEST = {"speed_limit": 14, "no_overtaking": 13, "other": 14}
NO_FACE = ("back", "background")
HIDDEN = "hidden"
"""In place of a speed: like any number that the taxonomy lacks, it is written as all speeds being equally likely."""


def sign_sample(speeds: Sequence[str], lettering: Lettering, backgrounds: Backgrounds, dice: Dice) -> Sample:
    def face(kind: str) -> Faces:
        faces = OtherFaces(speeds, lettering, dice)
        faces.draw("back" if kind in NO_FACE else kind)
        return faces

    kind = dice.weighted(TYPES)
    faces = face(kind)
    subject = faces.drawing
    width, height = subject.surface.width, subject.surface.height
    pixels = dice.scale(SMALLEST.get(kind, 12), 40) if dice.chance(0.66) else dice.scale(30, 72)
    if dice.chance(0.06):
        pixels = dice.scale(64, 120)
    stage = Stage(
        subject, pixels * width / max(min(width, height, 2), 1.2), dice.weighted({0.05: 3, 0.18: 1}), backgrounds, dice
    )
    stage.mount(dice.uniform(0.1, 0.25), [way for way, share in (((0, 1), 0.8), ((0, -1), 0.2)) if dice.chance(share)])
    light = dice.uniform(0.25, 0.6) if dice.chance(0.2) else dice.uniform(0.6, 1.25)
    for side in (-1, 1):
        if dice.chance(0.16):
            other = face(dice.weighted(TYPES)).drawing
            stage.place(other, (0, side * ((height + other.surface.height) / 2 + dice.uniform(0, 0.2))), light)
    ambient = dice.scale(*dice.weighted({(0.6, 1.5): 6.5, (0.25, 0.6): 2.5, (0.13, 0.25): 1}))
    if dice.chance(0.1):
        # In headlights.
        ambient, light = 0.2, dice.uniform(2, 6)
    if kind == "background":
        coverage = stage.project(subject.surface.pixels, width)[..., 3]
    else:
        coverage = stage.place(subject, light=max(light, 0.1 / ambient), power=dice.scale(0.6, 2))
    attributes = dict(UNREADABLE) if kind in NO_FACE else subject.attributes
    side = dice.choice((-1, 1))
    edge, is_cut = None, dice.chance(0.3)
    if kind == "speed_limit" and dice.chance(0.17):
        # Some leave the number whole, or anything in front of a sign would mean "unsure".
        hides = dice.chance(0.62)
        edge, span = _hidden_part(faces, side, hides, dice)
        attributes |= {"speed_limit": HIDDEN} if hides else {}
    elif kind not in NO_FACE and dice.chance(0.06):
        edge, span = side * width * dice.uniform(0.32, 0.42), 0.3
    if edge is not None and not is_cut:
        cover = stage.place(_cover(edge, faces.digits[1], side, span, faces, dice), light=light)
        coverage = coverage * (1 - cover * dice.choice((0, 1)) * (span < 0.8))
    sample = stage.photograph(SIGN, coverage, attributes, ambient, detail=min(pixels * 1.1, 64))
    if edge is not None and is_cut:
        return _cut_off(sample, stage.locate(edge, faces.digits[1])[0], side, dice)
    return tightly_cropped(sample, dice) if dice.chance(0.13) else sample


def _hidden_part(faces: Faces, side: int, hides: bool, dice: Dice) -> tuple[float, float]:
    """Where a cover begins, and how far it reaches towards `side`: over a digit or more, or clear of the number."""
    x, _, width, _ = faces.digits
    count = len(faces.drawing.attributes["speed_limit"])
    span = width * (min(dice.uniform(1, 1.35) / count, 0.9) if hides else -0.12)
    return x + side * (width / 2 - span), max(span + 0.08, 0.3)


def _cover(edge: float, y: float, side: int, span: float, faces: Faces, dice: Dice) -> Drawing:
    """A pole, foliage, a sticker or another sign."""
    canvas = Canvas(5, 6, 20)
    style = dice.choice(("pole", "foliage", "sticker", "sign"))
    middle, height = edge + side * span / 2, faces.digits[3] + 0.15
    if style == "pole":
        canvas.plate(middle, 0, span, canvas.height, dice.tint((dice.scale(25, 190),) * 3, 8))
    elif style == "sticker":
        canvas.plate(middle, y, span, height, dice.choice((faces.white, faces.black, dice.colour())), 0.04)
        canvas.scribble(middle, y, span / 3, dice.colour(), dice)
    elif style == "sign":
        ground = dice.choice((faces.blue, faces.green, faces.yellow, (130, 130, 135)))
        canvas.plate(edge + side * 0.9, y + dice.around(0.3), 1.8, 1.9, ground, 0.2)
        canvas.scribble(edge + side * 0.9, y, 0.5, faces.white, dice)
    else:
        leaf = dice.tint((55, 95, 40), 20)
        canvas.plate(middle + side * 0.05, y, span, height, leaf, 0.1)
        for away, down in dice.arrays.uniform((0.12, -1), (span + 0.9, 1), (70, 2)):
            shade = tuple(np.array(leaf) * dice.uniform(0.4, 1.7))
            canvas.disc(edge + side * away, y + down, dice.uniform(0.06, 0.17), shade)
    return Drawing(canvas)


def _cut_off(sample: Sample, column: float, side: int, dice: Dice) -> Sample:
    """The box ends at this column, and mostly the picture too."""
    height, width = sample.rgb.shape[:2]
    x0, y0, x1, y1 = sample.box
    if dice.chance(0.3):
        return replace(sample, box=(x0, y0, column, y1) if side > 0 else (column, y0, x1, y1))
    return cropped(sample, (0, 0, column, height) if side > 0 else (column, 0, width, height))
