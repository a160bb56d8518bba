"""Signs of no named type, above all those that resemble a named one."""

import numpy as np

from attr_perception.training.generate.canvas import Canvas, regular
from attr_perception.training.generate.sign_faces import Faces

WORDS = ("EXIT", "ONLY", "AHEAD", "Main", "Zentrum", "NORTH", "ZONE", "BUS", "LANE", "Hotel", "SLOW", "ROAD", "Airport",
         "frei", "WORK", "Parking", "KEEP", "St", "SALE")  # fmt: skip
REGULATIONS = ("WEIGHT/LIMIT/#/TONS", "WEIGHT/LIMIT/#/TONS", "AXLE/WEIGHT/LIMIT/# TONS", "MINIMUM/SPEED/#", "ROUTE/#",
               "NO/PARKING/ANY/TIME", "#/MINUTE/PARKING", "2/HOUR/PARKING/8AM-6PM", "NO/TURN/ON RED", "DO/NOT/PASS",
               "KEEP/RIGHT", "ONE/WAY", "LEFT LANE/MUST/TURN LEFT", "SLOWER/TRAFFIC/KEEP/RIGHT", "STOP/HERE ON/RED",
               "SPEED/CHECKED/BY RADAR", "REDUCED/SPEED/AHEAD", "END/SCHOOL/ZONE", "NO/TRUCKS", "MILE/#")  # fmt: skip
SHIELD = np.array([(0, -0.95), (0.35, -0.82), (0.72, -0.95), (0.95, -0.55), (0.92, 0.15), (0.6, 0.68), (0, 0.98)])


class OtherFaces(Faces):
    """Adds the signs that are of none of the named types, and the backs of signs."""

    def _other(self) -> None:
        styles = {
            self._weight: 5,
            self._dimension: 3,
            self._regulation: 4,
            self._advisory_speed: 2,
            self._shield: 2,
            self._prohibition: 4,
            self._no_parking: 2,
            self._information: 2.5,
            self._words: 5,
            self._route_number: 1.5,
            self._advert: 2,
            self._stripes: 1,
        }
        self.dice.weighted(styles)()

    def _amount(self, amount: str, unit: str, y: float, height: float) -> None:
        """Digits with a smaller unit on the same baseline. A decimal may be smaller too."""
        dice = self.dice
        small = dice.uniform(0.55, 0.85) if unit == "t" else dice.uniform(0.38, 0.55)
        parts = [(amount, 1.0), (unit, small)]
        if not amount.isdigit() and dice.chance(0.5):
            parts[:1] = [(amount[0], 1), (amount[1:], 0.72)]
        letters = [self.lettering.write(text, dice, 0.45) for text, _ in parts]
        widths = np.array(
            [height * size * c.shape[1] / c.shape[0] for (_, size), c in zip(parts, letters, strict=True)]
        )
        widths *= min(dice.uniform(1.05, 1.28) / (widths.sum() + 0.05 * len(parts)), 1)
        middles = np.cumsum(widths + 0.05) - (widths + 0.05) / 2 - (widths + 0.05).sum() / 2
        for (_, size), coverage, x, width in zip(parts, letters, middles, widths, strict=True):
            self.canvas.stamp(coverage, x, y + height * (1 - size) / 2, width, height * size, self.black)

    def _weight(self) -> None:
        """A limit of weight or axle load: digits in a red ring, but no speed."""
        dice = self.dice
        self.round(self.red, self.ground)
        tonnes = dice.choice(("10", "20", "30", "40", "55", "50", "15", "5", "3.5", "7,5", str(dice.randint(2, 60))))
        if dice.chance(0.8):
            self._amount(tonnes, "t", 0, dice.uniform(0.55, 0.8))
            return
        self._amount(dice.choice((tonnes, "10", "13", "14")), "t", -0.22, dice.uniform(0.42, 0.55))
        self.canvas.line([(-0.45, 0.35), (0.45, 0.35)], 0.07, self.black)
        self.canvas.disc(0, 0.35, 0.1, self.black)
        for x in (-0.36, 0.36):
            self.canvas.plate(x, 0.35, 0.15, 0.36, self.black, 0.04)

    def _dimension(self) -> None:
        """A limit of height or width."""
        dice = self.dice
        self.round(self.red, self.ground)
        metres = str(dice.randint(2, 5)) + dice.choice(("", f"{dice.choice('..,')}{dice.choice('5528')}"))
        is_height = dice.chance(0.75)
        self._amount(metres, "m", 0, dice.uniform(0.5, 0.7) if is_height else 0.42)
        pointer = np.array([(0, dice.uniform(0.42, 0.52) if is_height else 0.58), (-0.25, 0.73), (0.25, 0.73)])
        for side in (-1, 1):
            self.canvas.polygon(side * (pointer if is_height else pointer[:, ::-1]), self.black)

    def _regulation(self) -> None:
        """American white plates, the size and shape of a speed limit."""
        dice = self.dice
        wording = dice.choice(REGULATIONS).replace("#", dice.choice(("5", "10", "15", "20", "30", "40", "45")))
        ink = dice.choice((self.red, self.green, self.black)) if "PARKING" in wording else self.black
        self.american_plate(wording.split("/"), self.white, ink, dice.choice((2.5, 2.5, 3)))

    def _advisory_speed(self) -> None:
        dice = self.dice
        heading = dice.choice(((), (), ("EXIT",), ("RAMP",)))
        ground = dice.weighted({self.yellow: 5, dice.tint((245, 115, 25)): 1})
        self.american_plate((*heading, self.american_speed(), "MPH"), ground, self.black, 2.5 if heading else 2)

    def _shield(self) -> None:
        """American route markers."""
        dice = self.dice
        self.highway_share = 0.85
        outline = np.vstack([SHIELD, SHIELD[::-1] * (-1, 1)])
        style, ink = dice.choice(("interstate", "highway", "state")), self.black
        if style == "interstate":
            ink = self.white
            self.canvas.polygon(outline, self.white)
            self.canvas.polygon(outline * 0.92, self.blue)
            self.canvas.polygon(outline[outline[:, 1] < -0.5] * 0.92, self.red)
            self.canvas.plate(0, -0.48, 1.75, 0.05, self.white)
        else:
            self.board(2, 2, self.black, self.black)
            self.canvas.polygon(outline * 0.95 if style == "highway" else regular(24, 0.93, 0), self.white)
        self.number(dice.choice((self.american_speed(), str(dice.randint(1, 299)))), 0.06, 1.02, ink)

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
        if dice.chance(0.2):
            # Edge-on.
            self.canvas = Canvas(dice.uniform(0.3, 0.6), 2)
            self.canvas.plate(0, 0, self.canvas.width, 2, metal, 0.14)
            self.canvas.plate(0.08, 0, 0.08, 1.8, dice.choice((self.red, self.white, self.black)))
            return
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
