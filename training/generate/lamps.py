"""What a lit lamp shows: a disc, an arrow, a figure, a hand or a countdown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from attr_perception.training.generate.canvas import Canvas, arc
from attr_perception.training.generate.dice import Colour, Dice, Pixels

DARK = (0, 0, 0)
DIRECTIONS = {"left": 180, "straight": 270, "right": 0}
DIAGONALS = {"half_left": 225, "half_right": 315}
ARROWS = DIRECTIONS | DIAGONALS
_SEGMENT_ENDS = np.array([(-0.5, -1), (0.5, -1), (-0.5, 0), (0.5, 0), (-0.5, 1), (0.5, 1)])
_DIGIT_STROKES = ("01540", "15", "013245", "0154 23", "023 15", "102354", "104532", "015", "01540 23", "451023")


@dataclass(frozen=True)
class Lamp:
    """A lit lamp in its housing."""

    colour: str
    shape: str
    x: float
    y: float
    radius: float


def draw_lamp(glow: Canvas, lamp: Lamp, dice: Dice) -> None:
    ink = _ink(lamp.colour, dice)
    if lamp.shape in ARROWS:
        _arrow(glow, lamp, ink, dice)
    else:
        shapes = {"disc": _disc, "standing": _standing, "walking": _walking, "hand": _hand, "countdown": _countdown}
        shapes[lamp.shape](glow, lamp, ink, dice)


def arrow_labels(lamps: Sequence[Lamp]) -> dict[str, str]:
    return {f"arrow_{way}": next((lamp.colour for lamp in lamps if lamp.shape == way), "none") for way in DIRECTIONS}


def dot(glow: Canvas, pitch: float) -> None:
    """Break the light up into single LEDs."""
    rows, columns = (np.cos(np.arange(side) * np.pi / pitch, dtype=np.float32) ** 2 for side in glow.pixels.shape[:2])
    glow.pixels[..., :3] = glow.pixels[..., :3] * (np.outer(rows, columns) * 1.8 + 0.1).clip(0, 1)[..., None]


def _ink(colour: str, dice: Dice) -> Colour:
    """The weaker channels saturate too when the lamp is bright: red gets a yellow or white core."""
    ranges = {
        "red": ((1, 1), (0.008, 0.16), (0.005, 0.2)),
        "orange": ((1, 1), (0.06, 0.26), (0.01, 0.1)),
        "yellow": ((1, 1), (0.3, 0.8), (0.005, 0.12)),
        "green": ((0.01, 0.25), (1, 1), dice.weighted({(0.3, 1): 4, (0.02, 0.25): 1})),
        "white": ((0.6, 1), (0.9, 1), (0.85, 1)),
        "blue": ((0.01, 0.1), (0.02, 0.2), (1, 1)),
        "violet": ((0.25, 0.6), (0.01, 0.1), (1, 1)),
    }
    light = [dice.scale(*limits) for limits in ranges[colour]]
    if colour == "green" and dice.chance(0.2):
        light[1:] = dice.uniform(0.7, 1), 1
    paleness = dice.uniform(0.1, 0.35) * dice.chance(0.12)
    return tuple(255 * (channel + (1 - channel) * paleness) for channel in light)


def _placed(points: object, lamp: Lamp, mirror: int = 1) -> Pixels:
    return np.array(points, float) * (mirror * lamp.radius, lamp.radius) + (lamp.x, lamp.y)


def _disc(glow: Canvas, lamp: Lamp, ink: Colour, dice: Dice) -> None:
    rim, whiteness = dice.uniform(0.3, 1), dice.uniform(0.1, 0.8) * dice.chance(0.3)
    glow.disc(lamp.x, lamp.y, lamp.radius, tuple(channel * rim for channel in ink))
    glow.disc(lamp.x, lamp.y, lamp.radius * dice.uniform(0.4, 0.7), tuple(c + (255 - c) * whiteness for c in ink))
    if dice.chance(0.2):
        # A visor hides part of the lamp from below or from the side.
        x, y = _placed(arc(dice.uniform(1.1, 1.6), dice.choice((0, 180, 270)), 0, 2)[0], lamp)
        glow.disc(x, y, lamp.radius * 0.9, DARK)


def _arrow(glow: Canvas, lamp: Lamp, ink: Colour, dice: Dice) -> None:
    along = arc(1, ARROWS[lamp.shape] + dice.gauss(0, 2), 0, 2)[0]

    def turned(*points: tuple[float, float]) -> Pixels:
        return _placed(np.array(points) @ np.array([along, (-along[1], along[0])]), lamp)

    pen, span, sweep = dice.uniform(0.2, 0.36), dice.uniform(0.55, 0.75), dice.uniform(-0.1, 0.25)
    if dice.chance(0.04 if lamp.colour == "green" else 0.2):
        glow.disc(lamp.x, lamp.y, lamp.radius, tuple(channel * 0.6 for channel in ink))
        ink, pen, span = DARK, pen + 0.08, 0.55
    elif dice.chance(0.25):
        glow.disc(lamp.x, lamp.y, lamp.radius, tuple(channel * 0.025 for channel in ink))
    head = dice.weighted({"chevron": 4, "detached": 3, "solid": 3})
    neck = {"chevron": 0.7, "detached": dice.uniform(0, 0.25), "solid": 0.3}[head]
    glow.polygon(turned((-0.9, -pen / 2), (neck, -pen / 2), (neck, pen / 2), (-0.9, pen / 2)), ink)
    if head == "solid":
        glow.polygon(turned((sweep, -span), (0.95, 0), (sweep, span)), ink)
    else:
        glow.line(turned((sweep, -span), (0.8, 0), (sweep, span)), pen * lamp.radius * 0.85, ink)


def _standing(glow: Canvas, lamp: Lamp, ink: Colour, dice: Dice) -> None:
    pen, shoulder, hand = lamp.radius * dice.uniform(0.11, 0.18), dice.uniform(0.2, 0.27), dice.uniform(0.28, 0.42)
    glow.disc(lamp.x, lamp.y - 0.78 * lamp.radius, 0.16 * lamp.radius, ink)
    glow.polygon(_placed([(-shoulder, -0.56), (shoulder, -0.56), (0.17, 0.15), (-0.17, 0.15)], lamp), ink)
    foot = dice.uniform(0.1, 0.22)
    for side in (-1, 1):
        glow.line(_placed([(shoulder, -0.5), (hand, 0.12)], lamp, side), pen * 0.8, ink)
        glow.line(_placed([(0.09, 0.1), (foot, 0.9)], lamp, side), pen * 1.2, ink)


def _walking(glow: Canvas, lamp: Lamp, ink: Colour, dice: Dice) -> None:
    side, stride, lean = dice.choice((-1, 1)), dice.uniform(0.35, 0.58), dice.uniform(0, 0.16)
    pen = lamp.radius * dice.uniform(0.13, 0.22)
    x, y = _placed((lean * 1.4, -0.78), lamp, side)
    glow.disc(x, y, 0.16 * lamp.radius, ink)
    glow.line(_placed([(lean, -0.43), (-0.03, 0.05)], lamp, side), pen * 1.8, ink)
    for limb, weight in (
        ([(lean, -0.5), (0.27, -0.2), (stride, dice.uniform(-0.2, 0.05))], 0.8),
        ([(lean, -0.5), (-0.3, -0.3), (-0.85 * stride, 0.05)], 0.8),
        ([(0, 0.05), (0.65 * stride, 0.42), (0.9 * stride, 0.88)], 1.1),
        ([(-0.05, 0.05), (-0.35 * stride, 0.48), (-stride, 0.86)], 1.1),
    ):
        glow.line(_placed(limb, lamp, side), pen * weight, ink)


def _hand(glow: Canvas, lamp: Lamp, ink: Colour, dice: Dice) -> None:
    side, pen = dice.choice((-1, 1)), lamp.radius * dice.uniform(0.15, 0.24)
    palm = [(-0.48, -0.1), (0.34, -0.1), (0.4, 0.5), (0.2, 0.92), (-0.36, 0.92), (-0.48, 0.6)]
    glow.polygon(_placed(palm, lamp, side), ink)
    for x, tip in ((-0.4, -0.58), (-0.18, -0.8), (0.04, -0.9), (0.26, -0.76)):
        glow.line(_placed([(x, 0), (x, tip)], lamp, side), pen, ink)
    glow.line(_placed([(0.25, 0.6), (0.5, 0.3), (0.62, -0.05)], lamp, side), pen * 1.1, ink)
    if dice.chance(0.15):
        glow.disc(lamp.x - 0.05 * side * lamp.radius, lamp.y + 0.35 * lamp.radius, 0.28 * lamp.radius, DARK)


def _countdown(glow: Canvas, lamp: Lamp, ink: Colour, dice: Dice) -> None:
    pen = lamp.radius * dice.uniform(0.1, 0.17)
    for digit, x in zip(reversed(str(dice.randint(0, 35))), (0.36, -0.36), strict=False):
        for stroke in _DIGIT_STROKES[int(digit)].split():
            glow.line(_placed(_SEGMENT_ENDS[list(map(int, stroke))] * (0.44, 0.68) + (x, 0), lamp), pen, ink)
