"""Text as coverage maps: from fonts, and from stroked digits shaped like those on road signs."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

from attr_perception.errors import InputError
from attr_perception.training.generate.dice import Dice, Pixels

SIZE = 40
DIGITS = "0123456789"
BUILT_IN = ""
HIGHWAY_FAMILIES = ("roadgeek", "highway", "overpass")

Path2d = list[tuple[float, float]]


def _arc(x: float, y: float, radius_x: float, radius_y: float, start: float, end: float) -> Path2d:
    return [(x + radius_x * np.cos(a), y + radius_y * np.sin(a)) for a in np.radians(np.linspace(start, end, 14))]


_SIX: Path2d = [(7.5, 0), *_arc(5, 14.5, 5, 5.5, 205, -155)]
_CURLED_SIX: Path2d = [*_arc(5, 6, 5, 6, -45, -180), *_arc(5, 14, 5, 6, 180, -180)]
# The usual forms of each digit, as one pen stroke in a cell of 10 x 20.
_STROKES: dict[str, list[Path2d]] = {
    "0": [[*_arc(5, 5, 5, 5, 180, 360), *_arc(5, 15, 5, 5, 0, 180), (0, 5)], _arc(5, 10, 5.5, 10, 0, 360)],
    "1": [[(0, 3.5), (4.5, 0), (4.5, 20)], [(0, 3.5), (4.5, 0), (4.5, 20)], [(0, 0), (0, 20)]],
    "2": [[*_arc(5, 5, 5, 5, 190, 390), (0, 20), (10, 20)]],
    "3": [
        [*_arc(4.7, 4.7, 4.7, 4.7, 200, 460), *_arc(4.8, 14.7, 5.2, 5.3, -100, 160)],
        [(0.5, 0), (9.5, 0), *_arc(4.6, 14, 5.4, 6, -100, 150)],
    ],
    "4": [[(7.5, 20), (7.5, 0), (0, 15), (10.5, 15)], [(6, 0), (0, 16), (10.5, 16), (8, 16), (8, 10), (8, 20)]],
    "5": [[(9.3, 0), (1, 0), *_arc(4.7, 13.5, 5.3, 6.5, -140, 150)]],
    "6": [_SIX, _CURLED_SIX],
    "7": [[(0, 3), (0, 0), (10, 0), (3, 20)], [(0, 0), (10, 0), (3, 20)]],
    "8": [[*_arc(5, 4.6, 4.5, 4.6, 90, 450), *_arc(5, 14.6, 5.2, 5.4, -90, 270)]],
    "9": [[(10 - x, 20 - y) for x, y in six] for six in (_SIX, _CURLED_SIX)],
}


class Lettering:
    """Fonts for signs."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._fonts = [BUILT_IN]
        for folder in folders:
            files = sorted(str(path) for path in folder.rglob("*") if path.suffix.lower() in (".ttf", ".otf"))
            usable = [file for file in files if _suits_signs(file)]
            if not usable:
                raise InputError(f"{folder}: has no upright .ttf or .otf font with plain digits")
            self._fonts += usable
        self._highway_fonts = [file for file in self._fonts[1:] if _is_highway_font(file)]

    def write(self, text: str, dice: Dice, highway_share: float = 0.3) -> Pixels:
        """`highway_share` is the chance of American road lettering, if there is such a font."""
        is_highway = bool(self._highway_fonts) and dice.chance(highway_share)
        if text.isdigit() and not is_highway and dice.chance(0.6):
            pen = dice.randint(5, 8)
            glyphs = [_stroked(digit, dice.randrange(len(_STROKES[digit])), pen) for digit in text]
        else:
            font = dice.choice(self._highway_fonts if is_highway else self._fonts)
            may_thicken = not is_highway or dice.chance(0.3)
            glyphs = [_glyph(font, letter, may_thicken) for letter in text]
        gap = np.zeros((len(glyphs[0]), dice.randint(3, 7)), np.uint8)
        return _trim(np.hstack([part for glyph in glyphs for part in (glyph, gap)]))


def _trim(coverage: Pixels) -> Pixels:
    x, y, width, height = cv2.boundingRect(coverage)
    return coverage[y : y + height, x : x + width] if width else coverage


@cache
def _stroked(digit: str, form: int, pen: int) -> Pixels:
    cell = np.zeros((SIZE + 16, SIZE), np.uint8)
    points = ((np.array(_STROKES[digit][form]) * 2 + 8) * 16).astype(np.int32)
    cv2.polylines(cell, [points], False, (255,), pen - 1, cv2.LINE_AA, 4)
    x, _, width, _ = cv2.boundingRect(cell)
    return cell[:, x : x + width]


@cache
def _glyph(file: str, letter: str, may_thicken: bool = True) -> Pixels:
    """Emboldened where the face is thin: signs are never set in a light weight."""
    font = ImageFont.truetype(file, SIZE) if file else ImageFont.load_default(SIZE)
    is_bold = isinstance(font, ImageFont.FreeTypeFont) and "Bold" in str(font.getname())
    picture = Picture.new("L", (2 * SIZE, 2 * SIZE))
    ImageDraw.Draw(picture).text(
        (8, 1.3 * SIZE), letter, 255, font, "ls", stroke_width=int(may_thicken and not is_bold)
    )
    cell = np.asarray(picture)
    x, _, width, _ = cv2.boundingRect(cell)
    return cell[:, x : x + (width or SIZE // 4)]


def _is_highway_font(file: str) -> bool:
    family = str(ImageFont.truetype(file).getname()[0]).lower()
    return any(name in family for name in HIGHWAY_FAMILIES)


def _suits_signs(file: str) -> bool:
    """Symbol fonts put other shapes at the digits' codes, which would be drawn under a wrong label."""
    try:
        style = str(ImageFont.truetype(file).getname()[1])
        shapes = [
            cv2.resize(_trim(_glyph(font, digit)), (8, 12), interpolation=cv2.INTER_AREA).ravel()
            for font in (file, BUILT_IN)
            for digit in DIGITS
        ]
    except OSError:
        return False
    nearest = np.linalg.norm(np.array(shapes[:10], float)[:, None] - np.array(shapes[10:]), axis=2).argmin(axis=1)
    return int(np.sum(nearest == np.arange(10))) >= 9 and not any(word in style for word in ("Italic", "Oblique"))
