"""Signal heads, and what is mistaken for one. One unit is the pitch of the lamps."""

from dataclasses import dataclass, field

import numpy as np

from attr_perception.training.generate.canvas import Canvas, Drawing
from attr_perception.training.generate.dice import Colour, Dice, Pixels
from attr_perception.training.generate.lamps import DIAGONALS, DIRECTIONS, Lamp, dot, draw_lamp

HOUSINGS = {
    (22, 22, 24): 5,
    (55, 55, 60): 3,
    (120, 122, 125): 1.2,
    (215, 165, 40): 1.8,
    (25, 65, 45): 1.2,
    (200,) * 3: 0.4,
}
BORDERS = ((235, 235, 235), (235, 235, 235), (230, 200, 40))
LENSES = {"red": (70, 12, 12), "yellow": (70, 50, 10), "green": (10, 55, 42)}

Layout = tuple[tuple[str, float, float], ...]
"""Lamps by colour, as (across, along) the housing."""
THREE: Layout = (("red", 0, -1), ("yellow", 0, 0), ("green", 0, 1))
TWO: Layout = (("red", 0, -0.5), ("green", 0, 0.5))
LAYOUTS: dict[Layout, float] = {
    THREE: 70,
    TWO: 2,
    (("red", 0, -0.5), ("yellow", 0, 0.5)): 2,
    (("red", 0, -1), ("red", 0, 0), ("green", 0, 1)): 2,
    (("red", 0, -1.5), ("yellow", 0, -0.5), ("green", 0, 0.5), ("green", 0, 1.5)): 8,
    (("red", 0, -2), ("yellow", 0, -1), ("green", 0, 0), ("yellow", 0, 1), ("green", 0, 2)): 4,
    (("red", 0, -1), ("yellow", -0.5, 0), ("yellow", 0.5, 0), ("green", -0.5, 1), ("green", 0.5, 1)): 6,
    (("red", -0.5, -1), ("yellow", -0.5, 0), ("green", -0.5, 1), ("green", 0.5, 1)): 3,
    (("red", 0.5, -1), ("yellow", 0.5, 0), ("green", 0.5, 1), *(("green", -0.5, y) for y in (-1, 0, 1))): 2,
}


@dataclass
class Head(Drawing):
    """A drawing that knows its lit lamps."""

    lamps: list[Lamp] = field(default_factory=list)


class Heads:
    """Draws heads at one resolution."""

    def __init__(self, resolution: float, dice: Dice) -> None:
        self._resolution, self._dice = resolution, dice
        self._body = dice.tint(dice.weighted(HOUSINGS), 6)

    def vehicle(self, state: str, has_arrow: bool = False) -> Head:
        """`state` is the most restrictive colour that is lit."""
        dice = self._dice
        fitting = [layout for layout in LAYOUTS if state in ("off", *_colours(layout))]
        layout = dice.weighted({each: LAYOUTS[each] * (2.5 if has_arrow and len(each) > 3 else 1) for each in fitting})
        if state != "off" and dice.chance(0.04):
            layout = ((state, 0, 0),)
        return self._lamp_head(layout, self._shapes(state, _colours(layout), has_arrow), dice.chance(0.17))

    def pedestrian(self, state: str) -> Head:
        dice = self._dice
        layout = dice.weighted({TWO: 8, (("red", 0, -1), ("red", 0, 0), ("green", 0, 1)): 1, THREE: 1})
        figure = "standing" if state == "red" else "walking"
        shapes = {index: figure for index, colour in enumerate(_colours(layout)) if colour == state}
        if layout == TWO and dice.chance(0.15):
            layout, shapes = ((state, 0, -0.5), (state, 0, 0.5)), dict.fromkeys((0, 1), "countdown") | shapes
        return self._lamp_head(layout, shapes, False, is_square=dice.chance(0.35))

    def american_pedestrian(self, state: str) -> Head:
        """One box: a hand for red and a white figure for green."""
        dice = self._dice
        self._body = dice.choice((self._body, dice.tint((215, 160, 50))))
        width, height, rim = dice.uniform(1.15, 1.45), 1.2, dice.uniform(0.06, 0.24)
        surface = Canvas(width, height, self._resolution)
        surface.plate(0, 0, width, height, self._body, 0.08)
        surface.plate(dice.around(rim / 2), 0.02, width - rim, height - rim, (dice.scale(8, 60),) * 3, 0.06)
        radius, aside = dice.uniform(0.36, 0.48), width * 0.2
        x = aside * dice.choice((-1, -1, 0) if state == "red" else (-1, 0, 1, 1))
        lamps = [Lamp("orange", "hand", x, 0, radius) if state == "red" else Lamp("white", "walking", x, 0, radius)]
        if x < 0 and dice.chance(0.55 if state == "red" else 0.15):
            lamps.append(Lamp("orange", "countdown", aside, 0, radius * 0.85))
        return self._lit(surface, lamps)

    def strange(self) -> Head:
        """A blue or violet lamp."""
        head = self.vehicle("green")
        colour = self._dice.choice(("blue", "violet"))
        return self._lit(head.surface, [Lamp(colour, "disc", lamp.x, lamp.y, lamp.radius) for lamp in head.lamps])

    def turned_away(self) -> Head:
        """The back of a housing, or its side with the visors in profile."""
        dice, body = self._dice, self._body
        places = self._places(dice.weighted(LAYOUTS | {(("red", 0, 0),): 20}), dice.chance(0.1))
        surface = self._housing(places)
        shade = dice.tint(tuple(channel * dice.uniform(1.0, 1.1) + 20 for channel in body), 4)
        side = dice.choice((-1, 0, 1)) if np.ptp(places[:, 0]) == 0 else 0
        if side:
            surface.pixels[:] = 0
            surface.plate(-side * surface.width / 4, 0, surface.width / 2, surface.height, body, 0.1)
        reach, droop = side * surface.width / 2, dice.uniform(-0.3, 0.25)
        for x, y in places:
            if side:
                surface.polygon([(x, y - 0.42), (x + reach, y - 0.35), (x + reach, y + droop), (x, y + 0.35)], body)
                surface.line([(x - reach, y + 0.48), (x, y + 0.48)], 0.05, shade)
            else:
                surface.plate(x, y, 0.8, 0.85, shade, 0.15)
        if dice.chance(0.4):
            surface.plate(dice.around(0.2), 0, 0.25, surface.height, (dice.uniform(40, 170),) * 3)
        return Head(surface)

    def street_lamp(self) -> Head:
        dice = self._dice
        surface = Canvas(1.6, dice.uniform(1.4, 3), self._resolution)
        glow = Canvas(surface.width, surface.height, self._resolution)
        ink = dice.weighted({(255, 255, 255): 3, (255, 225, 180): 2, (255, 170, 105): 1, (220, 230, 255): 2})
        width, y = dice.uniform(0.6, 1.3), dice.around(surface.height / 2 - 0.5)
        surface.line([(0, y - 0.2), (dice.choice((-1, 1)), y)], 0.12, self._body)
        surface.plate(0, y - 0.15, width + 0.2, 0.3, self._body, 0.1)
        glow.plate(0, y, width, dice.uniform(0.3, 0.55), ink, 0.15)
        return Head(surface, glow)

    def tail_lights(self) -> Head:
        """The back of a car: two red lamps side by side, and a number plate."""
        dice = self._dice
        surface, glow = (Canvas(2.6, 2.1, self._resolution) for _ in range(2))
        surface.vehicle(0, 0.05, 2.4, dice.choice((self._body, dice.colour())), 0.65)
        surface.plate(0, -0.5, 1.6, 0.5, (15, 18, 22), 0.1)
        surface.plate(0, 0.35, 0.55, 0.22, (230, 230, 220))
        ink, width, height = (
            (255, dice.scale(2, 25), dice.scale(2, 20)),
            dice.uniform(0.3, 0.7),
            dice.uniform(0.15, 0.35),
        )
        for x in (-0.9, 0.9):
            glow.plate(x, 0.05, width, height, ink, 0.07)
        if dice.chance(0.5):
            glow.plate(0, -0.8, 0.5, 0.07, ink)
        return Head(surface, glow)

    def _shapes(self, state: str, colours: list[str], has_arrow: bool) -> dict[int, str]:
        """What each lit lamp shows, by its place in the layout."""
        dice = self._dice

        def lamps(colour: str) -> list[int]:
            places = [index for index, other in enumerate(colours) if other == colour]
            return dice.sample(places, len(places))

        directions = dice.sample(list(DIRECTIONS), len(DIRECTIONS))
        if dice.chance(0.04):
            directions[0] = dice.choice(list(DIAGONALS))
        own = lamps(state)
        if not own:
            return {}
        # Red beside a green arrow: the arrow has a lamp of its own, or stands in for the green disc.
        if has_arrow and state == "red" and dice.chance(0.75 if len(colours) > 3 else 0.15):
            filters = (lamps("green") if dice.chance(0.85) else lamps("yellow"))[: dice.randint(1, 2)]
            return {own[0]: "disc"} | dict(zip(filters, directions, strict=False))
        shapes = {own[0]: directions[0] if has_arrow else "disc"}
        if len(own) > 1 and dice.chance(0.65 if has_arrow else 0.2):
            shapes[own[1]] = directions[1] if has_arrow and dice.chance(0.35) else "disc"
        if state == "red" and dice.chance(0.15):
            shapes |= dict.fromkeys(lamps("yellow")[:1], shapes[own[0]])
        return shapes

    def _places(self, layout: Layout, is_horizontal: bool) -> Pixels:
        dice = self._dice
        # The colour decides the state, never the place.
        upwards = -1 if dice.chance(0.35 if is_horizontal else 0.1) else 1
        places = np.array([place for _, *place in layout], float) * (dice.choice((-1, 1)), upwards)
        return places[:, ::-1] if is_horizontal else places

    def _lamp_head(self, layout: Layout, shapes: dict[int, str], is_horizontal: bool, is_square: bool = False) -> Head:
        dice = self._dice
        places, colours = self._places(layout, is_horizontal), _colours(layout)
        surface = self._housing(places)
        radius, sunlit = dice.uniform(0.32, 0.46), dice.uniform(0.3, 1.2) if dice.chance(0.35) else 0.1
        lens_grey, visor, side = dice.scale(6, 70), dice.uniform(0.3, 1.7), dice.around(0.12)
        if not shapes and abs(lens_grey - np.mean(self._body)) < 20:
            # Lenses are all that tells a dark face from a back.
            lens_grey += 40
        for index, (colour, (x, y)) in enumerate(zip(colours, places, strict=True)):
            # Behind a symbol the lens is masked in black.
            shine = 0.5 if shapes.get(index, "disc") != "disc" else 1
            lens: Colour = tuple((lens_grey + channel * sunlit) * shine for channel in LENSES[colour])
            if is_square:
                surface.plate(x, y, 0.88, 0.88, lens, 0.08)
            else:
                surface.disc(x + side, y - 0.06, radius + 0.06, tuple(min(c * visor, 255) for c in self._body))
                surface.disc(x, y, radius, lens)
        return self._lit(
            surface, [Lamp(colours[i], shape, places[i, 0], places[i, 1], radius) for i, shape in shapes.items()]
        )

    def _lit(self, surface: Canvas, lamps: list[Lamp]) -> Head:
        glow = Canvas(surface.width, surface.height, self._resolution)
        for lamp in lamps:
            draw_lamp(glow, lamp, self._dice)
        if self._resolution > 40 and self._dice.chance(0.35):
            dot(glow, self._dice.uniform(3, 5))
        return Head(surface, glow, lamps=lamps)

    def _housing(self, places: Pixels) -> Canvas:
        dice, body = self._dice, self._body
        inner = np.ptp(places, axis=0) + dice.uniform(1, 1.25)
        backplate = dice.uniform(0.25, 0.9) if dice.chance(0.35) else 0
        width, height = inner + backplate
        surface = Canvas(width, height, self._resolution)
        rounding = dice.uniform(0.03, 0.5)
        if backplate:
            border = dice.uniform(0.12, 0.3) * dice.chance(0.55)
            surface.plate(0, 0, width, height, dice.tint(dice.choice(BORDERS)) if border else body, rounding)
            surface.plate(0, 0, width - border, height - border, body if dice.chance(0.5) else (20, 20, 22), rounding)
        surface.plate(0, 0, inner[0], inner[1], body, rounding)
        return surface


def _colours(layout: Layout) -> list[str]:
    return [colour for colour, _, _ in layout]
