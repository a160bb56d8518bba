"""What the pixels say of colour, whatever the network says: whether there is any, a cast, and a lamp's hue.

Chroma is a pixel's highest channel less its lowest; hues are in degrees. A lamp's limits were chosen on real lights,
and `attr-perception benchmark --only lights` measures what they catch and cost.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Box, Image

Floats = NDArray[Any]

WHITE = "white"
_PATCH_SIDE = 32
_FRAME_SAMPLES = (48, 384)
_GREY_CHROMA, _MOST_TINT = 6, 0.2
_BLACK, _BURNT_OUT = 40, 200
_MOST_CAST, _NEUTRAL_SHARE = 0.15, 0.05
"""A cast is the length of the channels' logarithms less their mean: 0.15 is one channel a fifth too strong."""

_BANDS = {"red": (300, 18), "amber": (18, 42), "yellow": (42, 85), "green": (85, 200), "blue": (200, 270)}
_IN_BAND = np.array(
    [(np.arange(361) - start) % 360 < (end - start) % 360 for start, end in _BANDS.values()], np.float32
)
"""By band and whole degree."""
_GREEN = list(_BANDS).index("green")
_TRACE, _FAINT, _CLEAR = 10, 20, 50
_BACKGROUND_QUANTILE, _RIM = 0.4, 0.4
# With red and blue swapped, a yellow lamp is cyan or azure. In yellow's place, green has to be greener than that.
_BLUEST_IN_THE_MIDDLE = 187


def has_colour(rgb: Image, boxes: Iterable[Box]) -> bool:
    """False for a grey picture, also with noise or a slight tint. At night the only colour may be inside a box."""
    grids = (_grid(rgb, side) for side in _FRAME_SAMPLES)
    return any(map(_is_coloured, grids)) or any(_is_coloured(_patch(rgb, box)) for box in boxes)


def has_cast(rgb: Image) -> bool:
    """Whether nearly all of the picture leans to one hue, so that paint cannot be told from the light on it."""
    channels = _grid(rgb, _FRAME_SAMPLES[0]).reshape(-1, 3).T.astype(np.float32, "C")
    logs = np.log(channels[:, (channels.max(0) > _BLACK) & (channels.min(0) < _BURNT_OUT)] + 8)
    if logs.shape[1] < 1 / _NEUTRAL_SHARE:
        return False
    logs -= logs.mean(0)
    hue = np.sort(logs)[:, logs.shape[1] // 2]
    is_neutral = hue @ logs <= _MOST_CAST * math.hypot(*hue)
    return bool(is_neutral.mean() < _NEUTRAL_SHARE)


def possible_lamps(rgb: Image, box: Box) -> set[str]:
    """Those of taxonomy.LAMPS that the light in the box may be showing, and WHITE for a lamp without a hue.

    Red and yellow are ruled out only by another hue, since both burn out to white. Green has to be seen.
    """
    sharp, tint = _patch(rgb, box), _tint(_surroundings(rgb, box))
    patch = _smooth(sharp)
    (red, amber, yellow, green, blue), greenest = _strengths_by_band(patch, tint)
    warm = max(red, amber, yellow)
    leans_green = green > max(_TRACE, 0.75 * warm)
    is_cool = (leans_green and red < _CLEAR) or green > 2 * warm + _TRACE or blue > max(_CLEAR, 4 * warm)
    any_green = (leans_green or green > _CLEAR) and _is_green_lamp(patch, *greenest)
    is_green = any_green and leans_green and is_cool
    # A box that has slipped may hold a green arrow, and miss the red lamp of the same housing.
    is_green = is_green and _strengths_by_band(_smooth(_patch(rgb, _lengthened(box))), tint, 0)[0][0] < max(
        green, 2 * _CLEAR
    )
    is_walk = not is_green and warm < _CLEAR and _shows_a_walker(sharp)
    possible = {
        "red": not is_cool and yellow <= max(_CLEAR, 4 * red, 2 * amber),
        "yellow": not is_cool and red <= max(_FAINT, 3 * amber, 3 * yellow),
        "green": is_green or is_walk,
        "any_green": any_green,
        "dark": max(warm, green) < _CLEAR and not is_walk,
        WHITE: warm < _FAINT and _whiteness(patch).max() > 2 * _CLEAR,
    }
    return {lamp for lamp, is_possible in possible.items() if is_possible}


def _strengths_by_band(patch: Floats, tint: Floats, rim: float = _RIM) -> tuple[list[float], tuple[int, int]]:
    """How much like a lamp each of _BANDS is, and the row and column of the greenest pixel.

    A lamp is coloured, bright, and clear of the box's rim, where foliage and neighbours show.
    """
    (hue, chroma, brightness), (true_hue, true_chroma, _) = _colours(patch), _colours(patch / tint)
    # Taking the tint out may weaken a colour, but must not make one: it would turn the glow of a red lamp green.
    chroma = np.minimum(chroma, 1.3 * true_chroma) * (abs(abs(hue - true_hue) - 180) > 90)
    weighted = chroma * brightness * _away_from_rim(*hue.shape, rim) / max(brightness.max(), 1)
    by_band = weighted.ravel() * _IN_BAND.take(hue.ravel().astype(np.intp), 1)
    greenest = divmod(int(by_band[_GREEN].argmax()), patch.shape[1])
    by_band.sort()
    # A colour that fills the box is haze or paint.
    return (by_band[:, -1] - by_band[:, int(_BACKGROUND_QUANTILE * (hue.size - 1))]).tolist(), greenest


@cache
def _away_from_rim(height: int, width: int, rim: float) -> Floats:
    """From 0 at the edge to 1 at `rim` of the short side from it; half as far at the ends, where lamps are."""

    def ramp(side: int, is_long: bool) -> Floats:
        inwards = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
        return np.minimum(inwards * (1 + is_long) / (rim * min(height, width) + 1e-6), 1).astype(np.float32)

    return np.outer(ramp(height, height >= width), ramp(width, height < width))


def _surroundings(rgb: Image, box: Box) -> Image:
    x0, y0, x1, y1 = box
    more = 0.6 * max(x1 - x0, y1 - y0) + 2
    region = rgb[max(int(y0 - more), 0) : int(y1 + more), max(int(x0 - more), 0) : int(x1 + more)]
    return _grid(region, 16)


def _grid(rgb: Image, side: int) -> Image:
    """Evenly spaced pixels, at most `side` each way."""
    return rgb[:: rgb.shape[0] // side + 1, :: rgb.shape[1] // side + 1]


def _is_coloured(pixels: Image) -> bool:
    smooth = cv2.blur(pixels.astype(np.float32), (4, 4))
    return bool(_colours(smooth / _tint(smooth))[1].max() > _GREY_CHROMA)


def _tint(pixels: Floats) -> Floats:
    """As a factor on each channel, the colour that most of the pixels share, as far as it is slight."""
    # The offset keeps the noise of black pixels from counting as a colour.
    channels = np.add(pixels.reshape(-1, 3)[:: pixels.size // 3000 + 1].T, 8, dtype=np.float32, order="C")
    shares = channels / channels.sum(0)
    shares.sort()
    # np.median takes longer to check its arguments than this takes in all.
    tint = [1.5 * each - 1 for each in (shares[:, shares.shape[1] // 2] + shares[:, ~(shares.shape[1] // 2)]).tolist()]
    slightness = _MOST_TINT / max(max(tint) - min(tint), _MOST_TINT)
    return np.array([1 + each * slightness for each in tint], np.float32)


def _is_green_lamp(patch: Floats, row: int, column: int) -> bool:
    """By the hue of the whole lamp, since a blue one has a cyan fringe where it burns out."""
    height, width = patch.shape[:2]
    reach = max(min(height, width) // 4, 1)
    lamp = patch[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1].reshape(-1, 3)
    weights = (lamp[:, 1:].max(1) - lamp[:, 0]).clip(0) ** 2 + 1e-3
    hue = _colours((weights @ lamp / weights.sum()).reshape(1, 1, 3))[0].item()
    place = (row + 0.5) / height if height >= width else (column + 0.5) / width
    return bool(_BANDS["green"][0] < hue < (_BLUEST_IN_THE_MIDDLE if 1 / 3 < place < 2 / 3 else _BANDS["green"][1]))


def _shows_a_walker(patch: Image) -> bool:
    """A white figure in mid-stride, on a dark ground: neither a disc, an arrow nor a standing figure has that gap."""
    whiteness = _whiteness(patch)
    lit = whiteness > max(0.6 * whiteness.max(), 2 * _CLEAR)
    for outline in cv2.findContours(lit.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        is_inside = x and y and x + width < lit.shape[1] and y + height < lit.shape[0]
        if is_inside and height >= 8 and 0.4 < width / height < 0.85:
            figure = lit[y : y + height, x : x + width]
            head, feet = (np.flatnonzero(rows.any(0)) for rows in (figure[: height // 6], figure[-(height // 6) :]))
            if len(feet) > 1 and np.diff(feet).max() > height / 6 + 1 and len(head) < width / 2:
                return True
    return False


def _lengthened(box: Box) -> Box:
    """Along the housing, and upwards in any case, as a cut box is wide. Not downwards, where tail lights are."""
    x0, y0, x1, y1 = box
    more_x, more_y = (x1 - x0) / 2 * (x1 - x0 > y1 - y0), max(x1 - x0, y1 - y0) / 2
    return max(x0 - more_x, 0), max(y0 - more_y, 0), x1 + more_x, y1


def _smooth(patch: Image) -> Floats:
    return cv2.GaussianBlur(patch.astype(np.float32), (3, 3), 0.7)


def _colours(pixels: Floats) -> tuple[Floats, Floats, Floats]:
    """Hue, chroma and brightness."""
    hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV))
    return hue, saturation * value, value


def _whiteness(pixels: Floats) -> Floats:
    """The lowest channel. NumPy reduces along so short an axis ten times as slowly."""
    return np.asarray(np.minimum(np.minimum(pixels[..., 0], pixels[..., 1]), pixels[..., 2]))


def _patch(rgb: Image, box: Box) -> Image:
    """The box's pixels, shrunk to at most _PATCH_SIDE a side."""
    x0, y0, x1, y1 = box
    step = int(max(x1 - x0, y1 - y0) // (4 * _PATCH_SIDE)) + 1
    region = rgb[int(y0) : math.ceil(y1) : step, int(x0) : math.ceil(x1) : step]
    scale = min(_PATCH_SIDE / max(region.shape[:2]), 1)
    size = (max(round(region.shape[1] * scale), 1), max(round(region.shape[0] * scale), 1))
    return np.asarray(cv2.resize(region, size, interpolation=cv2.INTER_AREA), np.uint8)
