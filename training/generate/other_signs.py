"""Signs of no named type, above all those that resemble a named one."""

import numpy as np

from attr_perception.training.generate.canvas import Canvas, regular
from attr_perception.training.generate.sign_faces import Faces

WORDS = ("EXIT", "ONLY", "AHEAD", "Main", "Zentrum", "NORTH", "ZONE", "BUS", "LANE", "Hotel", "SLOW", "ROAD", "Airport",
         "frei", "WORK", "Parking", "KEEP", "St", "SALE")  # fmt: skip


class OtherFaces(Faces):
    """Signs that are of none of the named types."""

    def _other(self) -> None:
        styles = {
            self._dimension: 4,
            self._prohibition: 4,
            self._no_parking: 2,
            self._information: 2.5,
            self._words: 5,
            self._route_number: 2,
            self._advert: 2,
            self._back: 3,
            self._stripes: 1,
        }
        self.dice.weighted(styles)()

    def _dimension(self) -> None:
        """A limit of weight, height or width: digits in a red ring, but no speed."""
        dice = self.dice
        self.round(self.red, self.ground)
        unit = dice.choice(("t", "m"))
        amount = dice.choice((f"{dice.randint(1, 7)}{dice.choice('.,')}{dice.randint(0, 9)}", str(dice.randint(2, 12))))
        if unit == "t" and dice.chance(0.3):
            amount = dice.choice(("16", "20", "30", "40"))
        self.text(amount, -0.16, 0, 0.8, dice.uniform(0.48, 0.62), self.black)
        self.text(unit, 0.44, 0.1, 0.3, 0.42 if unit == "t" else 0.28, self.black)
        if unit == "m":
            pointer = regular(3, 0.17, 180) + np.array([0.66, 0])
            pointer = pointer[:, ::-1] if dice.chance(0.7) else pointer
            self.canvas.polygon(pointer, self.black)
            self.canvas.polygon(-pointer, self.black)

    def _prohibition(self) -> None:
        if self.dice.chance(0.25):
            self.board(2, 2, self.white, self.black)
        self.round(self.red, self.ground)
        turn = self.dice.chance(0.45)
        if turn:
            self.arrows(0.75, self.black)
        elif self.dice.chance(0.15):
            self.text("P", 0, 0, 0.8, 1, self.black)
        else:
            self.pictogram(0, 0.5, self.black)
        if turn or self.dice.chance(0.4):
            self.bar(self.red, 0.17, self.dice.choice((45, 45, -45)))

    def _no_parking(self) -> None:
        self.round(self.red, self.blue)
        for angle in self.dice.choice(((45,), (45, -45))):
            self.bar(self.red, 0.2, angle)

    def _information(self) -> None:
        dice = self.dice
        self.board(2, dice.choice((2, 2, 2.8)), self.blue, self.white)
        content = dice.weighted({"letter": 3, "crossing": 3, "arrows": 2, "pictogram": 2, "advisory": 1})
        if content == "letter":
            self.text(dice.choice("PPPHUiT"), 0, 0, 1.2, 1.3, self.white)
        elif content == "crossing":
            self.outlined(3, -90, (0.95, self.white), y=0.22)
            self.canvas.figure(0, 0.2, 0.85, 0.25, self.black)
        elif content == "arrows":
            self.arrows(1, self.white)
        elif content == "pictogram":
            self.pictogram(0, 0.65, self.white)
        else:
            self.number(dice.choice(self.speeds), 0, 1.2, self.white)

    def _words(self) -> None:
        dice = self.dice
        light_on_dark = [
            (ground, self.white) for ground in (self.green, self.blue, self.red, self.black, (110, 65, 35))
        ]
        ground, ink = dice.choice([*light_on_dark, *[(self.white, self.black), (self.yellow, self.black)] * 2])
        ink = self.red if ground is self.white and dice.chance(0.25) else ink
        width, height = dice.choice(((2, 2.5), (2, 3), (2, 2), (3, 2), (2.4, 1.3), (4, 1.2), (3.4, 2.4)))
        self.board(width, height, ground, ink)
        rows = dice.randint(1, int(height * 1.6))
        pitch = (height - 0.35) / rows
        for row in range(rows):
            y = (row - (rows - 1) / 2) * pitch
            if dice.chance(0.2):
                self.arrows(min(pitch, width) * 0.55, ink, y)
            else:
                word = dice.choice(WORDS) if dice.chance(0.8) else f"{dice.randint(1, 90) * 10} m"
                self.text(word, 0, y, width - 0.4, min(pitch * dice.uniform(0.5, 0.75), 0.7), ink)

    def _route_number(self) -> None:
        dice = self.dice
        ground, ink = dice.choice(((self.yellow, self.black), (self.blue, self.white), (self.green, self.white)))
        if dice.chance(0.3):
            self.board(2, 2, self.black, self.black)
            self.canvas.polygon([(-0.85, -0.8), (0.85, -0.8), (0.85, 0.45), (0, 0.92), (-0.85, 0.45)], self.white)
            ink = self.black
        else:
            self.board(2.4, dice.uniform(1.4, 2), ground, ink)
        self.number(dice.choice((dice.choice(self.speeds), str(dice.randint(1, 199)))), 0, 1.1, ink)

    def _advert(self) -> None:
        dice = self.dice
        if dice.chance(0.3):
            self.canvas.disc(0, 0, 1, dice.choice((self.green, self.yellow, self.black)))
        else:
            self.board(dice.uniform(2, 3.5), dice.uniform(2, 3), dice.colour(), dice.colour())
        for _ in range(dice.randint(1, 3)):
            self.canvas.scribble(dice.around(0.2), dice.around(0.2), 0.5, dice.colour(), dice)
        self.text(dice.choice(WORDS), 0, dice.around(0.4), 1.5, dice.uniform(0.25, 0.6), dice.colour())

    def _back(self) -> None:
        dice = self.dice
        metal = dice.tint((dice.uniform(50, 190),) * 3, 8)
        shape = dice.choice(((40, 0), (40, 0), (3, 90), (3, -90), (8, 22.5), (4, 0), (4, 45)))
        self.canvas = Canvas(2, 2)
        self.outlined(*shape, (1.4 if shape == (4, 45) else 1, dice.tint(metal, 4)), (0.93, metal))
        for y in (-0.3, 0.3):
            self.canvas.plate(0, y, dice.uniform(0.3, 0.8), 0.1, dice.tint(metal, 12))
        self.canvas.plate(0, 0.1, 0.18, 1.7, (dice.uniform(40, 200),) * 3)

    def _stripes(self) -> None:
        """Chevrons at a bend, and the boards that mark an obstacle."""
        dice = self.dice
        ground, ink = dice.choice(((self.white, self.red), (self.yellow, self.black), (self.blue, self.white)))
        width, height = dice.choice(((2, 2), (3.6, 1.4), (1.2, 3.2)))
        self.board(width, height, ground, ground)
        side = dice.choice((-0.5, 0.5))
        for x in (-1.2, 0, 1.2):
            self.canvas.line([(x - 3 * side, -2), (x + side, 0), (x - 3 * side, 2)], 0.42, ink)
