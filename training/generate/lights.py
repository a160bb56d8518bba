"""Traffic lights. One unit is the pitch of the lamps."""

import numpy as np

from attr_perception.training.generate.camera import LIGHT, Backgrounds, Sample, Stage
from attr_perception.training.generate.canvas import Canvas, Drawing, arc
from attr_perception.training.generate.dice import Colour, Dice

RESOLUTION = 24
MIN_GREEN_EXCESS = 22
STATES = {"red": 0.39, "yellow": 0.14, "green": 0.28, "off": 0.19}
HOUSINGS = {
    (22, 22, 24): 5,
    (55, 55, 60): 3,
    (120, 122, 125): 1.2,
    (215, 165, 30): 1.3,
    (25, 65, 45): 1.2,
    (200,) * 3: 0.4,
}
BORDERS = ((235, 235, 235), (235, 235, 235), (230, 200, 40))
LENSES = {"red": (70, 12, 12), "yellow": (70, 50, 10), "green": (10, 55, 42)}
# Lamps by colour, as (across, along) the housing.
LAYOUTS = {
    (("red", 0, -1), ("yellow", 0, 0), ("green", 0, 1)): 70,
    (("red", 0, -0.5), ("green", 0, 0.5)): 7,
    (("red", 0, -0.5), ("yellow", 0, 0.5)): 2,
    (("red", 0, -1), ("red", 0, 0), ("green", 0, 1)): 2,
    (("red", 0, -1.5), ("yellow", 0, -0.5), ("green", 0, 0.5), ("green", 0, 1.5)): 6,
    (("red", 0, -2), ("yellow", 0, -1), ("green", 0, 0), ("yellow", 0, 1), ("green", 0, 2)): 3,
    (("red", 0, -1), ("yellow", -0.5, 0), ("yellow", 0.5, 0), ("green", -0.5, 1), ("green", 0.5, 1)): 3,
    (("red", -0.5, -1), ("yellow", -0.5, 0), ("green", -0.5, 1), ("green", 0.5, 1)): 3,
}


def light_sample(backgrounds: Backgrounds, dice: Dice) -> Sample:
    state = dice.weighted(STATES)
    while True:
        sample = _photograph(state, backgrounds, dice)
        pixels = sample.rgb[sample.mask].astype(int)
        # A green that blur or glare has wiped out would teach the network to guess green.
        if state != "green" or (pixels[:, 1] - pixels[:, 0]).max(initial=0) >= MIN_GREEN_EXCESS:
            return sample


def _photograph(state: str, backgrounds: Backgrounds, dice: Dice) -> Sample:
    subject = _light(state, dice)
    width, height = subject.surface.width, subject.surface.height
    short_side = dice.scale(5, 20) if dice.chance(0.7) else dice.scale(14, 40)
    slack = dice.weighted({0.08: 4, 0.3: 3.5, 0.7: 2.5})
    stage = Stage(subject, short_side * width / min(width, height), slack, backgrounds, dice)
    ambient = dice.scale(*dice.weighted({(0.7, 1.4): 4.5, (0.2, 0.7): 3.5, (0.04, 0.2): 2}))
    power = dice.scale(*dice.weighted({(0.7, 4): 5, (4, 25): 2.5, (0.25, 0.7): 2}))
    if ambient < 0.4 and short_side > 8 and dice.chance(0.15):
        power = dice.scale(0.1, 0.3)
    power = max(power, ambient**2 * (1.5 if short_side < 8 else 0.7))
    flare = dice.scale(0.02, 0.16) if ambient < 0.5 and dice.chance(0.22) else 0
    if flare:
        # A long night exposure: a white core in a wide halo, and the housing lost.
        power = dice.scale(15, 120)

    if dice.chance(0.15):
        stage.place(_board(dice), (dice.around(1.5 * width), dice.around(height)))
    if dice.chance(0.2):
        stage.place(
            _glare(dice), (dice.choice((-1, 1)) * width * dice.uniform(0.8, 1.5), dice.around(height)), power=power
        )
    if dice.chance(0.22):
        other = _light(dice.choice(("green", "green", "red", "yellow")), dice)
        gap = dice.choice((-1, 1)) * ((width + other.surface.width) / 2 + dice.uniform(0.1, 0.7))
        stage.place(other, (gap, dice.around(1)), power=power * dice.scale(0.5, 2))
    stage.mount(dice.uniform(0.15, 0.45), [way for way in ((0, 1), (1, 0), (-1, 0), (0, -1)) if dice.chance(0.3)])
    if state == "off" and dice.chance(0.3):
        coverage = stage.project(subject.surface.pixels, width)[..., 3]
    else:
        coverage = stage.place(subject, light=dice.uniform(0.35, 1.2), power=power)
    return stage.photograph(LIGHT, coverage, subject.attributes, ambient, flare)


def _light(state: str, dice: Dice) -> Drawing:
    layout = dice.weighted({key: share for key, share in LAYOUTS.items() if state in ("off", *(c for c, _, _ in key))})
    if dice.chance(0.04):
        layout = ((state.replace("off", "red"), 0, 0),)
    colours = [colour for colour, _, _ in layout]
    places = np.array([place for _, *place in layout], float) * (dice.choice((-1, 1)), 1)
    if dice.chance(0.16):
        # Red is at the left end in most countries, and at the right in Japan.
        places = places[:, ::-1] * (dice.weighted({1: 2, -1: 1}), 1)
    surface = _housing(places, dice)
    glow = Canvas(surface.width, surface.height, RESOLUTION)
    drawing = Drawing(surface, glow, {"state": state})
    body = tuple(
        float(channel) for channel in surface.pixels[len(surface.pixels) // 2, surface.pixels.shape[1] // 2, :3]
    )
    if state == "off" and dice.chance(0.45):
        _turn_away(surface, places, body, dice)
        return drawing

    radius, sunlit = dice.uniform(0.3, 0.45), dice.uniform(0.3, 1.2) if dice.chance(0.35) else 0.1
    lens_grey, visor, side = dice.scale(6, 70), dice.uniform(0.3, 1.7), dice.around(0.12)
    for colour, (x, y) in zip(colours, places, strict=True):
        surface.disc(x + side, y - 0.06, radius + 0.06, tuple(min(channel * visor, 255) for channel in body))
        surface.disc(x, y, radius, tuple(lens_grey + channel * sunlit for channel in LENSES[colour]))
    shape = dice.weighted({"disc": 6, "arrow": 3, "figure": 6 if len(layout) == 2 else 0.4})
    for index in _lit(state, colours, dice):
        filter_arrow = state == "red" and colours[index] == "green"
        _lamp(glow, places[index], radius, colours[index], "arrow" if filter_arrow else shape, dice)
    return drawing


def _lit(state: str, colours: list[str], dice: Dice) -> list[int]:
    def lamps(colour: str) -> list[int]:
        return [index for index, other in enumerate(colours) if other == colour]

    lit = lamps(state)
    if len(lit) > 1 and dice.chance(0.6):
        lit = [dice.choice(lit)]
    if state == "red" and dice.chance(0.2):
        lit += lamps("yellow")[:1]
    elif state == "red" and dice.chance(0.5 if len(colours) > 3 else 0.04):
        lit += lamps("green")[-1:]
    return lit


def _housing(places: np.ndarray, dice: Dice) -> Canvas:
    body = dice.tint(dice.weighted(HOUSINGS), 6)
    inner = np.ptp(places, axis=0) + dice.uniform(1, 1.25)
    backplate = dice.uniform(0.25, 0.9) if dice.chance(0.35) else 0
    width, height = inner + backplate
    surface = Canvas(width, height, RESOLUTION)
    rounding = dice.uniform(0.03, 0.5)
    if backplate:
        border = dice.uniform(0.12, 0.3) * dice.chance(0.55)
        surface.plate(0, 0, width, height, dice.tint(dice.choice(BORDERS)) if border else body, rounding)
        surface.plate(0, 0, width - border, height - border, body if dice.chance(0.5) else (20, 20, 22), rounding)
    surface.plate(0, 0, inner[0], inner[1], body, rounding)
    return surface


def _turn_away(surface: Canvas, places: np.ndarray, body: Colour, dice: Dice) -> None:
    """The back of the housing, or its side with the visors in profile."""
    shade = dice.tint(tuple(channel * dice.uniform(1.0, 1.1) + 25 for channel in body), 4)
    side = dice.choice((-1, 0, 0, 1))
    if side:
        surface.pixels[:] = 0
        surface.plate(-side * surface.width / 4, 0, surface.width / 2, surface.height, body, 0.1)
    for x, y in places:
        if side:
            surface.polygon([(x, y - 0.42), (x + side * surface.width / 2, y - 0.35), (x, y + 0.3)], body)
        else:
            surface.plate(x, y, 0.8, 0.85, shade, 0.15)
    if dice.chance(0.4):
        surface.plate(dice.around(0.2), 0, 0.25, surface.height, (dice.uniform(40, 170),) * 3)


def _lamp(glow: Canvas, place: np.ndarray, radius: float, colour: str, shape: str, dice: Dice) -> None:
    """The weaker channels saturate too when the lamp is bright: red gets a yellow or white core."""
    x, y = place
    light: Colour
    if colour == "red":
        light = (1, dice.scale(0.008, 0.16), dice.scale(0.005, 0.2))
    elif colour == "yellow":
        light = (1, dice.uniform(0.28, 0.8), dice.scale(0.005, 0.12))
    else:
        light = (dice.scale(0.01, 0.25), 1, dice.uniform(0.25, 1.0) if dice.chance(0.8) else dice.scale(0.02, 0.25))
        if dice.chance(0.2):
            light = (light[0], dice.uniform(0.6, 1), 1)
    paleness = dice.uniform(0.1, 0.4) * dice.chance(0.15)
    ink = tuple(255 * (channel + (1 - channel) * paleness) for channel in light)
    if shape == "arrow":
        tip = arc(radius, dice.choice((0, 180, 180, 270, 225, 315)), 0, 2)[0]
        path = np.array([-tip * 0.85, tip]) + place
        glow.arrow(path, radius * dice.uniform(0.3, 0.48), ink, dice.chance(0.5))
    elif shape == "figure":
        glow.figure(x, y, 2 * radius, 0.25 if colour == "green" else 0.1, ink)
    else:
        rim = dice.uniform(0.3, 1)
        glow.disc(x, y, radius, tuple(channel * rim for channel in ink))
        whiteness = dice.uniform(0.1, 0.8) * dice.chance(0.3)
        glow.disc(x, y, radius * dice.uniform(0.4, 0.7), tuple(c + (255 - c) * whiteness for c in ink))
        if dice.chance(0.2):
            # A visor hides part of the lamp from below or from the side.
            hidden = arc(radius * dice.uniform(1.1, 1.6), dice.choice((0, 180, 270)), 0, 2)[0]
            glow.disc(x + hidden[0], y + hidden[1], radius * 0.9, (0, 0, 0))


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
