"""The faces of the sign types that have a name. A round sign has radius 1."""

from collections.abc import Sequence

import numpy as np

from attr_perception.training.generate.canvas import Canvas, Drawing, arc, regular
from attr_perception.training.generate.dice import Colour, Dice
from attr_perception.training.generate.lettering import Lettering

ODD_SPEEDS = ("3", "8", "12", "140", "150")


class Faces:
    """The fronts of signs of each type."""

    def __init__(self, speeds: Sequence[str], lettering: Lettering, dice: Dice) -> None:
        self.speeds, self.lettering, self.dice = speeds, lettering, dice
        self.canvas = Canvas()
        self.drawing = Drawing(self.canvas)
        self.highway_share = 0.3
        self.digits = (0.0, 0.0, 0.0, 0.0)
        """The middle, width and height of the last number."""
        fade = dice.uniform(0.1, 0.5) * dice.chance(0.25)

        def paint(*colour: float) -> Colour:
            return tuple(channel + (225 - channel) * fade for channel in dice.tint(colour, 14))

        self.red, self.blue = paint(200, dice.uniform(15, 60), 35), paint(20, dice.uniform(55, 110), 185)
        self.yellow, self.green = paint(245, dice.uniform(165, 215), 25), paint(10, 115, 70)
        self.white, self.black = dice.tint((240, 240, 240), 8), dice.tint((22 + 90 * fade,) * 3, 8)
        self.ground = self.yellow if dice.chance(0.1) else self.white

    def draw(self, kind: str) -> None:
        self.drawing.attributes["type"] = kind
        getattr(self, f"_{kind}")()
        if self.dice.chance(0.08):
            sticker = self.dice.choice((self.white, self.black, self.dice.colour()))
            self.canvas.scribble(self.dice.around(0.5), self.dice.around(0.5), 0.11, sticker, self.dice)
        self.drawing.surface = self.canvas

    def text(self, text: str, x: float, y: float, room: float, height: float, colour: Colour) -> float:
        """Returns the width that it takes."""
        letters = self.lettering.write(text, self.dice, self.highway_share)
        width: float = min(height * letters.shape[1] / letters.shape[0] * self.dice.uniform(0.8, 1.15), room)
        self.canvas.stamp(letters, x, y, width, height, colour)
        return width

    def number(self, text: str, y: float, scale: float, colour: Colour) -> None:
        room, height = {1: (0.8, 0.95), 2: (1.16, 0.84), 3: (1.3, 0.72)}[len(text)]
        x, height = self.dice.around(0.02), height * scale * self.dice.uniform(0.85, 1.1)
        self.digits = (x, y, self.text(text, x, y, room * scale, height, colour), height)

    def american_plate(self, lines: Sequence[str], ground: Colour, ink: Colour, height: float = 2.5) -> None:
        """Lines of capitals, in which a number is two and a half times as tall."""
        dice = self.dice
        self.highway_share = 0.85
        self.board(2, height, ground, ink if dice.chance(0.9) else ground)
        sizes = np.array([dice.uniform(2.2, 3) if line.isdigit() else 1 for line in lines])
        gap, margin = dice.uniform(0.35, 0.6), dice.uniform(0.2, 0.36)
        unit = min((height - 2 * margin) / (sizes.sum() + gap * (len(lines) - 1)), 0.42)
        middles = (np.cumsum(sizes + gap) - gap - sizes / 2 - (sizes.sum() + gap * (len(lines) - 1)) / 2) * unit
        for line, size, y in zip(lines, sizes * unit, middles, strict=True):
            width = self.text(line, 0, y, dice.uniform(1.45, 1.68), size, ink)
            if line.isdigit():
                self.digits = (0, y, width, size)

    def american_speed(self) -> str:
        return self.dice.weighted({speed: 1 if int(speed) <= 85 else 0.1 for speed in self.speeds})

    def round(self, ring: Colour, ground: Colour, radius: float = 1, y: float = 0) -> None:
        self.canvas.disc(0, y, radius, self.white if self.dice.chance(0.6) else ring)
        self.canvas.disc(0, y, radius * self.dice.uniform(0.93, 0.98), ring)
        self.canvas.disc(0, y, radius * self.dice.uniform(0.7, 0.8), ground)

    def board(self, width: float, height: float, ground: Colour, border: Colour) -> None:
        self.canvas = Canvas(width, height)
        for inset, colour in ((0, ground), (0.08, border), (self.dice.uniform(0.13, 0.22), ground)):
            self.canvas.plate(0, 0, width - inset, height - inset, colour, 0.1)

    def outlined(self, corners: int, first: float, *layers: tuple[float, Colour], y: float = 0) -> None:
        for radius, colour in layers:
            self.canvas.polygon(regular(corners, radius, first) + np.array([0, y]), colour)

    def bar(self, colour: Colour, width: float, angle: float = 45, reach: float = 0.8) -> None:
        self.canvas.line(arc(reach, angle, angle + 180, 2), width, colour)

    def arrows(self, scale: float, colour: Colour, y: float = 0) -> None:
        side, tip = self.dice.choice((-1, 1)), arc(0.75, self.dice.choice((0, 45, 45, 270, 270)), 0, 2)[0]
        turn = [(-0.25, 0.65), *(arc(0.3, 180, 270, 4) + np.array([0.05, 0.05])), (0.7, -0.25)]
        u_turn = [(0.35, 0.55), *(arc(0.35, 0, -180, 6) - np.array([0, 0.2])), (-0.35, 0.65)]
        fork = [[(-0.15, 0.7), (-0.15, -0.78)], [(-0.15, 0.5), (0.05, 0.15), (0.72, 0.15)]]
        options: list[list[object]] = [[[-0.9 * tip, tip]]] * 4 + [[turn], [turn], [u_turn], [*fork]]
        width = self.dice.uniform(0.17, 0.26) * scale
        for path in self.dice.choice(options):
            self.canvas.arrow(np.array(path) * (side * scale, scale) + (0, y), width, colour)

    def pictogram(self, y: float, reach: float, colour: Colour) -> None:
        kind = self.dice.weighted({"figure": 2, "vehicle": 1, "bicycle": 1, "scribble": 3})
        if kind == "figure":
            self.canvas.figure(0, y, 2.1 * reach, self.dice.uniform(0.1, 0.3), colour)
        elif kind == "vehicle":
            self.canvas.vehicle(0, y, 1.9 * reach, colour, self.dice.uniform(0.5, 1.1))
        elif kind == "bicycle":
            for x in (-0.6, 0.6):
                self.canvas.line(arc(0.4 * reach, 0, 360, 12) + np.array([x * reach, y + 0.2 * reach]), 0.06, colour)
            frame = np.array([(-0.6, 0.2), (-0.3, -0.5), (0.1, 0.2), (0.4, -0.4), (0.6, 0.2)]) * reach + (0, y)
            self.canvas.line(frame, 0.06, colour)
        else:
            self.canvas.scribble(0, y, reach, colour, self.dice)

    def _speed_limit(self) -> None:
        dice = self.dice
        style = dice.weighted({"round": 54, "led": 6, "plate": 35, "zone": 5})
        speed = dice.weighted({speed: 3 if speed[-1] == "0" else 2 if int(speed) < 40 else 1 for speed in self.speeds})
        if dice.chance(0.015):
            speed = dice.choice(ODD_SPEEDS)
        elif style == "plate":
            speed = self.american_speed()
        self.drawing.attributes["speed_limit"] = speed
        if style == "round":
            self.round(self.red, self.ground)
            self.number(speed, dice.around(0.03), 1, self.blue if dice.chance(0.04) else self.black)
        elif style == "plate":
            heading = dice.weighted({("SPEED", "LIMIT"): 17, ("SPEED",): 1, ("MAXIMUM",): 1, ("MAXIMUM", "SPEED"): 0.5})
            self.american_plate((*heading, speed), self.white, self.black, dice.uniform(2.4, 2.7))
        elif style == "zone":
            self.board(2.2, dice.uniform(2.3, 2.8), self.ground, self.black)
            self.round(self.red, self.white, 0.85, -0.22)
            self.number(speed, -0.22, 0.85, self.black)
            self.text("ZONE", 0, 0.85, 1.3, 0.28, self.black)
        else:
            self.canvas = self.drawing.glow = Canvas(2.2, 2.2)
            self.canvas.line(arc(0.88, 0, 360, 30), dice.uniform(0.08, 0.2), (255, 12, 8))
            self.number(speed, 0, 0.95, dice.choice(((255, 255, 255), (255, 220, 120))))
            self.drawing.glow.pixels[::4] //= 3
            self.board(2.2, 2.2, (20, 20, 22), (30, 30, 30))

    def _stop(self) -> None:
        self.outlined(8, 22.5, (1.08, self.white), (self.dice.uniform(0.97, 1.03), self.red))
        word = self.dice.weighted({"STOP": 12, "ALTO": 1, "PARE": 1, "ARRET": 1})
        self.text(word, 0, 0, 1.62, self.dice.uniform(0.55, 0.72), self.white)

    def _triangle(self, direction: int, inner: float) -> None:
        self.canvas = Canvas(2.2, 1.92)
        rim = self.white if self.dice.chance(0.6) else self.red
        self.outlined(3, 90 * direction, (1.27, rim), (1.18, self.red), (inner, self.ground), y=-0.32 * direction)

    def _yield(self) -> None:
        american = self.dice.chance(0.3)
        self._triangle(1, 0.6 if american else self.dice.uniform(0.75, 0.9))
        if american:
            self.text("YIELD", 0, -0.44, 0.65, 0.2, self.red)
        elif self.dice.chance(0.15):
            self.text("GIVE", 0, -0.52, 0.8, 0.22, self.black)
            self.text("WAY", 0, -0.22, 0.55, 0.22, self.black)

    def _no_entry(self) -> None:
        american = self.dice.chance(0.25)
        if american:
            self.board(2, 2, self.white, self.white)
        self.round(self.red, self.red)
        self.canvas.plate(0, 0, self.dice.uniform(1.4, 1.7), self.dice.uniform(0.28, 0.44), self.ground)
        if american:
            self.text("DO NOT", 0, -0.45, 1.15, 0.26, self.white)
            self.text("ENTER", 0, 0.45, 1.1, 0.26, self.white)

    def _no_vehicles(self) -> None:
        self.round(self.red, self.ground)

    def _overtaking(self, left: Colour, right: Colour) -> None:
        lorry = self.dice.chance(0.45)
        size, cabin = self.dice.uniform(0.44, 0.56), self.dice.uniform(0.3, 0.65)
        self.canvas.vehicle(-0.3, 0.02, size, left, 1.2 if lorry else cabin)
        self.canvas.vehicle(0.3, 0.06 if lorry else 0.02, size * (0.85 if lorry else 1), right, cabin)

    def _no_overtaking(self) -> None:
        self.round(self.red, self.ground)
        self._overtaking(*((self.red, self.black) if self.dice.chance(0.85) else (self.black, self.red)))

    def _priority_road(self) -> None:
        self.outlined(4, 0, (1, self.black), (0.97, self.white), (self.dice.uniform(0.52, 0.68), self.yellow))

    def _warning(self) -> None:
        dice = self.dice
        if dice.chance(0.4):
            ground = dice.weighted({self.yellow: 6, dice.tint((245, 115, 25)): 1.5, dice.tint((200, 235, 40)): 1})
            self.outlined(4, 0, (1, ground), (0.94, self.black), (0.88, ground))
            y, reach = 0.0, 0.42
        else:
            self._triangle(-1, dice.uniform(0.78, 0.9))
            y, reach = 0.33, 0.3
        symbol = dice.weighted({"pictogram": 6, "arrows": 2, "mark": 1, "signal": 0.7})
        if symbol == "pictogram":
            self.pictogram(y, reach, self.black)
        elif symbol == "arrows":
            self.arrows(1.4 * reach, self.black, y)
        elif symbol == "mark":
            self.text("!", 0, y - 0.05, 0.2, 2.4 * reach, self.black)
        else:
            for row, colour in enumerate((self.red, self.yellow, self.green)):
                self.canvas.disc(0, y + (row - 1.1) * 0.27, 0.12, colour)

    def _mandatory(self) -> None:
        self.round(self.blue, self.blue)
        symbol = self.dice.weighted({"arrows": 7, "roundabout": 1.2, "pictogram": 1.2, "minimum": 0.8})
        if symbol == "arrows":
            self.arrows(1, self.white)
        elif symbol == "roundabout":
            for start in (20, 140, 260):
                self.canvas.arrow([*arc(0.55, start + 95, start + 40, 4), arc(0.6, start, 0, 2)[0]], 0.15, self.white)
        elif symbol == "pictogram":
            self.pictogram(0, 0.6, self.white)
        else:
            self.number(self.dice.choice(self.speeds), 0, 1.1, self.white)

    def _end_of_restriction(self) -> None:
        self.canvas.disc(0, 0, 1, self.black if self.dice.chance(0.6) else self.white)
        self.canvas.disc(0, 0, 0.96, self.ground)
        grey, content = (self.dice.uniform(50, 150),) * 3, self.dice.random()
        if content < 0.5:
            self.number(self.dice.choice(self.speeds), 0, 1.1, grey)
        elif content < 0.75:
            self._overtaking(grey, grey)
        if self.dice.chance(0.25):
            self.bar(self.black, self.dice.uniform(0.15, 0.35), -45, 0.82)
            return
        spacing, width = self.dice.uniform(0.045, 0.07), self.dice.uniform(0.04, 0.075)
        for stripe in range(-2, 3):
            self.canvas.line(arc(0.93, -45, 135, 2) + stripe * spacing, width, self.black)
