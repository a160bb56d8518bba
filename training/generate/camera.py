"""From a flat drawing to a small photograph: surroundings, perspective, exposure, lens and sensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from attr_perception.datasets.records import Record
from attr_perception.objects import Box, Image, Mask
from attr_perception.pictures import read_image
from attr_perception.schema import fold
from attr_perception.training.generate.canvas import Drawing
from attr_perception.training.generate.dice import Dice, Pixels

SURROUNDINGS = 0.4
MAX_FRAMES = 200
LARGEST_CUT_OUT = 128
LIGHT, SIGN, VEHICLE = "traffic_light", "traffic_sign", "vehicle"
UNREADABLE = {"readable": "no"}
SKIES = ((250, 250, 250), (205, 208, 215), (130, 175, 235), (70, 120, 200), (245, 190, 140), (235, 225, 225))
GROUNDS = ((50, 95, 35), (110, 160, 60), (40, 130, 90), (150, 90, 60), (120, 120, 120), (190, 175, 150), (30, 30, 30))


@dataclass
class Sample:
    """A generated picture of one object, with its labels."""

    label: str
    rgb: Image
    box: Box
    mask: Mask | None
    """Of the size of the picture."""
    attributes: dict[str, str]


def cut_out(label: str, frame: Image, box: Box, mask: Mask | None, attributes: Mapping[str, str]) -> Sample:
    """A box of whole pixels with its surroundings. `mask` has the size of the box."""
    x0, y0, x1, y1 = map(int, box)
    pad_x, pad_y = round((x1 - x0) * SURROUNDINGS), round((y1 - y0) * SURROUNDINGS)
    left, top = max(x0 - pad_x, 0), max(y0 - pad_y, 0)
    x0, y0, x1, y1, window = x0 - left, y0 - top, x1 - left, y1 - top, frame[top : y1 + pad_y, left : x1 + pad_x]
    scale = min(LARGEST_CUT_OUT / max(x1 - x0, y1 - y0), 1)
    size = [max(round(side * scale), 1) for side in window.shape[1::-1]]
    if mask is not None:
        coverage = np.zeros(window.shape[:2], np.uint8)
        coverage[y0:y1, x0:x1] = mask
        mask = cv2.resize(coverage, size, interpolation=cv2.INTER_AREA) > 0
    rgb = np.asarray(cv2.resize(window, size, interpolation=cv2.INTER_AREA), np.uint8)
    return Sample(label, rgb, (x0 * scale, y0 * scale, x1 * scale, y1 * scale), mask, dict(attributes))


def cropped(sample: Sample, window: Box) -> Sample:
    """The picture ends at the window, as at the edge of a frame."""
    height, width = sample.rgb.shape[:2]
    left, top, right, bottom = np.clip(window, 0, (width, height) * 2).round().astype(int).tolist()
    x0, y0, x1, y1 = (np.clip(sample.box, (left, top) * 2, (right, bottom) * 2) - (left, top) * 2).tolist()
    mask = None if sample.mask is None else sample.mask[top:bottom, left:right]
    return replace(sample, rgb=sample.rgb[top:bottom, left:right], box=(x0, y0, x1, y1), mask=mask)


def tightly_cropped(sample: Sample, dice: Dice) -> Sample:
    """As in the sets of crops, which have no surroundings and no mask."""
    x0, y0, x1, y1 = sample.box
    margin = dice.uniform(0, 0.12) * min(x1 - x0, y1 - y0) * dice.chance(0.5)
    return cropped(replace(sample, mask=None), (x0 - margin, y0 - margin, x1 + margin, y1 + margin))


class Backgrounds:
    """Patches of real frames, or painted ones."""

    def __init__(self, records: Sequence[Record], dice: Dice) -> None:
        paths = list(dict.fromkeys(record.image for record in records))
        frames = {path: read_image(path) for path in dice.sample(paths, min(len(paths), MAX_FRAMES))}
        for record in records:
            # A real sign or light left in would turn up as unreadable.
            if record.image in frames and fold(record.label) in (LIGHT, SIGN):
                x0, y0, x1, y1 = (max(round(edge), 0) for edge in record.box)
                window = frames[record.image][y0 : y1 + 1, x0 : x1 + 1]
                window[:] = cv2.mean(window)[:3]
        self._frames = list(frames.values())

    def patch(self, width: int, height: int, dice: Dice) -> Image:
        if not self._frames or dice.chance(0.25):
            return _painted(width, height, dice)
        frame = dice.choice(self._frames)
        zoom = min(dice.scale(0.5, 2.5), frame.shape[0] / height, frame.shape[1] / width)
        rows, columns = max(int(height * zoom), 1), max(int(width * zoom), 1)
        top, left = int((frame.shape[0] - rows) * dice.random() ** 2), dice.randint(0, frame.shape[1] - columns)
        return np.asarray(cv2.resize(frame[top : top + rows, left : left + columns], (width, height)), np.uint8)


def _clouds(width: int, height: int, cells: int, dice: Dice) -> Pixels:
    coarse = dice.arrays.random((cells, cells), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


def _painted(width: int, height: int, dice: Dice) -> Image:
    """Sky, foliage or wall, or one seen through another."""
    sky, ground = (np.array(dice.tint(dice.choice(colours), 10), np.float32) for colours in (SKIES, GROUNDS))
    leaves = _clouds(width, height, dice.randint(3, 24), dice)
    cover = ((_clouds(width, height, 3, dice) + leaves / 2 - dice.uniform(-0.2, 1.9)) * 6).clip(0, 1)
    return np.asarray((sky + (ground * (0.5 + leaves) - sky) * cover).clip(0, 255), np.uint8)


class Stage:
    """A picture being put together around one object, in linear light and at up to twice its final size."""

    def __init__(
        self, subject: Drawing, width: float, slack: float, backgrounds: Backgrounds, dice: Dice, room: float = 0
    ) -> None:
        """`width` is the object's in pixels; its box is looser by up to `slack` of its shorter side.

        `room` is how many pixels the box may be moved.
        """
        self._dice = dice
        canvas = subject.surface
        squeeze = dice.uniform(0.55, 1) if dice.chance(0.3) else dice.uniform(0.92, 1.05)
        tilt, shear = dice.gauss(0, 0.12 if dice.chance(0.2) else 0.03), dice.gauss(0, 0.02 + 0.3 * abs(1 - squeeze))
        self._zoom = 2 if width * max(canvas.height / canvas.width, 1) < 36 else 1
        self._unit = width / canvas.width * self._zoom
        self._view = np.array([[squeeze, -tilt], [tilt + shear, 1]]) * self._unit
        extent = np.abs(self._view) @ (canvas.width, canvas.height) / self._zoom
        self._slack = slack * extent.min()
        self.size = tuple(int(side) for side in (extent + 2 * self._slack + 2) * (1 + 2 * SURROUNDINGS) + 2 * room + 3)
        self.narrowest_unit = min(squeeze, 1) * width / canvas.width
        self._middle = np.array(self.size) * self._zoom / 2 + (dice.around(0.5), dice.around(0.5))
        self._surface = backgrounds.patch(self.size[0] * self._zoom, self.size[1] * self._zoom, dice) / np.float32(255)
        self._glow: Pixels | None = None

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """Where a point of the object lies in the photograph."""
        column, row = (self._middle + self._view @ (x, y) + 0.5) / self._zoom
        return column, row

    def project(self, pixels: Pixels, width: float, offset: tuple[float, float] = (0, 0)) -> Pixels:
        """A canvas of this width in units, as the camera sees it."""
        shrink = min(1.2 * width * self._unit / pixels.shape[1], 1)
        size = np.maximum(np.array(pixels.shape[1::-1]) * shrink, 2).round().astype(int)
        small = cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA)
        linear = self._view * width / pixels.shape[1] * np.array(pixels.shape[1::-1]) / size
        shift = self._middle + self._view @ offset - linear @ (size - 1) / 2
        return cv2.warpAffine(small, np.column_stack([linear, shift]), self._surface.shape[1::-1]) / np.float32(255)

    def place(
        self, drawing: Drawing, offset: tuple[float, float] = (0, 0), light: float = 1, power: float = 1
    ) -> Pixels:
        """Put a drawing in front of what is there, and return its coverage."""
        layer = self.project(drawing.surface.pixels, drawing.surface.width, offset)
        behind = 1 - layer[..., 3:]
        self._surface = self._surface * behind + layer[..., :3] * np.float32(light)
        if drawing.glow:
            glow = self.project(drawing.glow.pixels, drawing.glow.width, offset)[..., :3] * np.float32(power)
            self._glow = glow if self._glow is None else self._glow * behind + glow
        return layer[..., 3]

    def mount(self, thickness: float, directions: Sequence[tuple[float, float]]) -> None:
        """Poles and arms from the middle of the picture outwards."""
        grey = self._dice.scale(0.06, 0.7)
        for direction in directions:
            ends = np.array([self._middle, self._middle + 20 * self._view @ direction], np.int32)
            cv2.polylines(self._surface, [ends], False, (grey,) * 3, max(round(thickness * self._unit), 1))

    def photograph(
        self,
        label: str,
        coverage: Pixels,
        attributes: dict[str, str],
        ambient: float,
        flare: float = 0,
        detail: float = np.inf,
    ) -> Sample:
        """`ambient` is the brightness of all that gives no light of its own; 1 is well exposed.

        `flare` is the share of the lamps' light that spreads widely. Blur is no more than for an object of `detail`
        pixels.
        """
        dice = self._dice
        scene = np.square(self._surface * np.float32(ambient))
        if dice.chance(0.25):
            shade = (_clouds(scene.shape[1], scene.shape[0], dice.randint(2, 7), dice) - 0.5) * dice.scale(1, 8) + 0.8
            scene *= shade.clip(dice.uniform(0.2, 0.6), 1.1)
        if self._glow is not None:
            bloom = _spread(self._glow, max(self._unit * dice.uniform(0.12, 0.45), 0.5))
            scene += self._glow + bloom * dice.scale(0.03, 0.5)
            if flare:
                scene += _spread(bloom, self._unit * dice.uniform(0.6, 1.3)) * flare
        scene = np.asarray(cv2.resize(scene, self.size, interpolation=cv2.INTER_AREA), scene.dtype)
        mask = cv2.resize(coverage, self.size, interpolation=cv2.INTER_AREA) > 0.4
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        loose = [self._slack * dice.uniform(-0.15, 1) for _ in range(4)]
        box = (x - loose[0], y - loose[1], x + width + loose[2], y + height + loose[3])
        return Sample(label, _develop(scene, min(max(width, height), detail), dice), box, mask, attributes)


def _spread(light: Pixels, sigma: float) -> Pixels:
    """A Gaussian blur whose cost does not grow with its width."""
    if sigma < 4:
        return cv2.GaussianBlur(light, (0, 0), sigma)
    half = cv2.resize(light, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(_spread(half, sigma / 2), light.shape[1::-1])


def _develop(scene: Pixels, object_size: float, dice: Dice) -> Image:
    """Blur is bounded by the object's size, so that the label stays readable."""
    cast = 0.3 if dice.chance(0.3) else 0.08
    saturation = dice.uniform(0.5, 1.2) if dice.chance(0.5) else 1
    tone = np.sqrt(np.minimum(scene * np.exp([dice.around(cast) for _ in range(3)], dtype=np.float32), 1))
    if dice.chance(0.6):
        tone = cv2.GaussianBlur(tone, (0, 0), dice.uniform(0.25, 0.25 + object_size / 48))
    if object_size > 20 and dice.chance(0.15):
        streak = dice.randint(2, 1 + int(object_size / 12) + 1)
        tone = cv2.blur(tone, dice.choice([(streak, 1), (1, streak)]))
    haze = dice.uniform(0, 0.8) * float(tone.mean()) if dice.chance(0.25) else dice.uniform(0, 0.03)
    mixing = (np.eye(3) * saturation + (1 - saturation) / 3) * (1 - haze)
    tone = cv2.transform(tone, np.column_stack([mixing, [haze] * 3]) * 255)
    noise = dice.scale(1, 22) * min(0.25 + float(tone.mean()) / 120, 1) * dice.weighted({1: 9, 2.5: 1})
    tone = tone + (dice.arrays.random(tone.shape, np.float32) - 0.5) * noise
    if dice.chance(0.2):
        tone = tone + (tone - cv2.blur(tone, (3, 3))) * dice.uniform(0.5, 1.5)
    rgb = np.asarray(tone.clip(0, 255), np.uint8)
    if dice.chance(0.4):
        # JPEG also halves the resolution of colour, as most cameras do.
        _, encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, dice.randint(45, 95)])
        rgb = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)[..., ::-1]
    return rgb
