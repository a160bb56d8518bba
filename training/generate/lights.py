"""Traffic lights as a camera sees them, labelled with no more than the picture shows."""

from dataclasses import replace

import numpy as np

from attr_perception.objects import Box
from attr_perception.training.generate.camera import LIGHT, UNREADABLE, Backgrounds, Sample, Stage, tightly_cropped
from attr_perception.training.generate.canvas import Canvas, Drawing
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.lamps import DIAGONALS, Lamp, arrow_labels
from attr_perception.training.generate.light_heads import Head, Heads

RESOLUTION = 24
MIN_GREEN_EXCESS = 22
# A lamp's diameter in pixels from which its shape can be seen.
MIN_KIND_PIXELS, MIN_ARROW_PIXELS, MIN_WHITE_FIGURE_PIXELS = 4.5, 5.5, 9
MAX_SHIFT = 0.4
SUBJECTS = {
    "disc": 30,
    "arrow": 35,
    "pedestrian": 8,
    "american_pedestrian": 7.5,
    "off": 5,
    "turned_away": 6.5,
    "background": 2,
    "lost_in_the_dark": 0.7,
    "strange": 1.6,
    "street_lamp": 2,
    "tail_lights": 1.7,
}
SYMBOLS = ("arrow", "pedestrian", "american_pedestrian")
STATES = {
    "disc": {"red": 47, "yellow": 20, "green": 33},
    "arrow": {"red": 34, "yellow": 16, "green": 50},
    "pedestrian": {"red": 1, "green": 1},
    "american_pedestrian": {"red": 5, "green": 4},
    "off": {"off": 1},
}


def light_sample(backgrounds: Backgrounds, dice: Dice) -> Sample:
    subject = dice.weighted(SUBJECTS)
    state = dice.weighted(STATES[subject]) if subject in STATES else ""
    while True:
        if sample := _photograph(subject, state, backgrounds, dice):
            return tightly_cropped(sample, dice) if dice.chance(0.13) else sample


def _head(subject: str, state: str, heads: Heads) -> Head:
    if subject in ("pedestrian", "american_pedestrian"):
        return heads.pedestrian(state) if subject == "pedestrian" else heads.american_pedestrian(state)
    if subject in ("disc", "arrow", "off", "background", "lost_in_the_dark"):
        return heads.vehicle(state or "off", subject == "arrow")
    head: Head = getattr(heads, subject)()
    return head


def _exposure(subject: str, is_sharp: bool, pixels: float, dice: Dice) -> tuple[float, float, float]:
    """The ambient light, the lamps' power, and their flare."""
    ambient = dice.scale(*dice.weighted({(0.7, 1.4): 4.5, (0.2, 0.7): 3.3, (0.04, 0.2): 2.2}))
    ranges = {"off": (0.6, 1.4), "lost_in_the_dark": (0.03, 0.1), "tail_lights": (0.2, 1), "street_lamp": (0.05, 0.6)}
    if subject in ranges:
        ambient = dice.scale(*ranges[subject])
    if not is_sharp and subject in ("disc", "arrow", "street_lamp") and ambient < 0.5 and dice.chance(0.45):
        # A long night exposure: a white core in a wide halo, and the housing lost.
        return ambient, dice.scale(15, 120), dice.scale(0.02, 0.16)
    burning = (2.5, 5 if pixels < 12 else 14) if is_sharp else (4, 25)
    power = dice.scale(*dice.weighted({(0.7, 3): 5, burning: 2.5, (0.25, 0.7): 2}))
    if ambient < 0.4 and pixels > 8 and dice.chance(0.15):
        power = dice.scale(0.1, 0.3)
    return ambient, max(power, ambient**2 * (1.5 if pixels < 8 else 0.7)), 0


def _photograph(subject: str, state: str, backgrounds: Backgrounds, dice: Dice) -> Sample | None:
    """None where the picture would not bear its label out."""
    small = 1 if subject in SYMBOLS or subject == "off" else 6
    pitch = dice.scale(*dice.weighted({(4, 9): small, (8, 22): 6.5, (20, 56): 2.2}))
    head = _head(subject, state, Heads(RESOLUTION * (2 if pitch > 13 else 1.25), dice))
    width, height = head.surface.width, head.surface.height
    pitch = min(pitch, 70 / min(width, height))
    is_sharp = dice.chance(0.92 if subject in SYMBOLS else 0.68 if pitch > 6 else 0.3)
    framing = dice.weighted({"plain": 86, "shifted": 14 * bool(state and head.lamps)})
    slack = dice.weighted({0.08: 4.5, 0.3: 3.5, 0.7: 2 * (pitch < 25)})
    reach = MAX_SHIFT * pitch * max(width, height) * (framing == "shifted")
    stage = Stage(head, pitch * width, slack, backgrounds, dice, reach)
    ambient, power, flare = _exposure(subject, is_sharp, pitch, dice)
    _surround(stage, head, slack, power, framing == "plain", dice)
    if subject in ("background", "street_lamp"):
        coverage = stage.project(np.full_like(head.surface.pixels, 255), width)[..., 3]
    if subject != "background":
        placed = stage.place(head, light=dice.uniform(0.7 if subject == "off" else 0.35, 1.2), power=power)
        coverage = coverage if subject == "street_lamp" else placed
    lamp_pixels = min((2 * lamp.radius for lamp in head.lamps), default=0.75) * stage.narrowest_unit
    detail = 4.5 * lamp_pixels if is_sharp else np.inf
    attributes = _labels(subject, state, head.lamps, lamp_pixels * is_sharp) if state else dict(UNREADABLE)
    sample = stage.photograph(LIGHT, coverage, attributes, ambient, flare, detail)
    if state and not _shows_state(sample, head.lamps, lamp_pixels, is_sharp):
        return None
    spots = [(*stage.locate(lamp.x, lamp.y), lamp.radius * pitch) for lamp in head.lamps]
    if framing == "shifted":
        return _shifted(sample, spots, reach, dice)
    if flare and len(spots) == 1 and dice.chance(0.4):
        return _around_glow(sample, *spots[0], dice)
    return sample


def _surround(stage: Stage, head: Head, slack: float, power: float, has_neighbours: bool, dice: Dice) -> None:
    width, height = head.surface.width, head.surface.height
    edge = width / 2 + slack * min(width, height) * 0.7
    if dice.chance(0.15):
        stage.place(_board(dice), (dice.around(1.5 * width), dice.around(height)))
    if has_neighbours and dice.chance(0.2):
        offset = (dice.choice((-1, 1)) * (edge + dice.uniform(0.3, 1)), dice.around(height))
        stage.place(_glare(dice), offset, power=power)
    if has_neighbours and dice.chance(0.22):
        other = Heads(RESOLUTION, dice).vehicle(dice.choice(("green", "green", "red", "yellow")), dice.chance(0.4))
        gap = dice.choice((-1, 1)) * (edge + other.surface.width / 2 + dice.uniform(0.05, 0.5))
        stage.place(other, (gap, dice.around(1)), power=power * dice.scale(0.5, 2))
    stage.mount(dice.uniform(0.15, 0.45), [way for way in ((0, 1), (1, 0), (-1, 0), (0, -1)) if dice.chance(0.3)])


def _labels(subject: str, state: str, lamps: list[Lamp], sharp_pixels: float) -> dict[str, str]:
    attributes = {"state": state}
    if lamps and sharp_pixels >= MIN_KIND_PIXELS:
        attributes["kind"] = "pedestrian" if "pedestrian" in subject else "vehicle"
    if not lamps or (sharp_pixels >= MIN_ARROW_PIXELS and not any(lamp.shape in DIAGONALS for lamp in lamps)):
        attributes |= arrow_labels(lamps)
    return attributes


def _shows_state(sample: Sample, lamps: list[Lamp], lamp_pixels: float, is_sharp: bool) -> bool:
    """A green that blur or glare has wiped out would teach the network to guess green."""
    if not lamps:
        return lamp_pixels >= MIN_KIND_PIXELS
    if lamps[0].colour == "white":
        return is_sharp and lamp_pixels >= MIN_WHITE_FIGURE_PIXELS
    pixels = sample.rgb[sample.mask].astype(int)
    return lamps[0].colour != "green" or (pixels[:, 1] - pixels[:, 0]).max(initial=0) >= MIN_GREEN_EXCESS


def _shifted(sample: Sample, spots: list[tuple[float, float, float]], reach: float, dice: Dice) -> Sample | None:
    """The label stays if every lit lamp is still in the box, and goes if none is."""
    x0, y0, x1, y1 = sample.box
    long_side = max(x1 - x0, y1 - y0)
    dx, dy = (dice.around(reach * dice.choice((side / long_side, side / long_side, 1))) for side in (x1 - x0, y1 - y0))
    box: Box = (x0 + dx, y0 + dy, x1 + dx, y1 + dy)
    depths = [min(x - box[0], y - box[1], box[2] - x, box[3] - y) / radius for x, y, radius in spots]
    if min(depths) >= (0.7 if "arrow_left" in sample.attributes else 0.2):
        return replace(sample, box=box, mask=None)
    if max(depths) <= -0.9:
        return replace(sample, box=box, mask=None, attributes=dict(UNREADABLE))
    return None


def _around_glow(sample: Sample, x: float, y: float, radius: float, dice: Dice) -> Sample:
    """At night a detector boxes the glow, as it cannot see the housing."""
    height, width = sample.rgb.shape[:2]
    across, down = (radius * dice.uniform(1.3, 2.8) for _ in range(2))
    box = (max(x - across, 0), max(y - down, 0), min(x + across, width), min(y + down, height))
    return replace(sample, box=box, mask=None)


def _board(dice: Dice) -> Drawing:
    """A street name or direction board, most often green."""
    board = Canvas(dice.uniform(1.5, 5), dice.uniform(1, 4), RESOLUTION / 2)
    ground = dice.tint(dice.weighted({(10, 140, 90): 4, (30, 190, 130): 2, (20, 70, 170): 1, (200, 40, 35): 1}))
    board.plate(0, 0, board.width, board.height, ground)
    board.scribble(0, 0, 0.4, (235, 235, 235), dice)
    return Drawing(board)


def _glare(dice: Dice) -> Drawing:
    """A street lamp, a shop sign or a distant signal."""
    glow = Canvas(1, 1, RESOLUTION)
    colour = dice.choice(((255, 255, 255), (255, 170, 60), (20, 255, 150), (170, 255, 220), (255, 20, 15)))
    glow.disc(0, 0, dice.uniform(0.1, 0.35), colour)
    return Drawing(Canvas(1, 1, RESOLUTION), glow)
