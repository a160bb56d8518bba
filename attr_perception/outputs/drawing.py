"""The annotated frame of the debug topic, the report and the videos."""

import colorsys
import unicodedata
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from attr_perception.objects import UNKNOWN, Box, Image, Instance, ObjectAttributes
from attr_perception.taxonomy import Taxonomy, street_taxonomy

_Rectangle = tuple[int, int, int, int]
_FONT, _PADDING, _MAX_LINE = cv2.FONT_HERSHEY_SIMPLEX, 3, 32
_WHITE, _PANEL = (255, 255, 255), (24, 24, 24)
# Values that mean nothing without their attribute's name.
_BARE_VALUES = ("yes", "other", "off")
_SMALL_SHARE = 0.002
"""Of the frame. No label may cover an object below it."""
# In objects hidden by a label.
_MOST_HIDDEN, _COST_OF_DISTANCE = 1.0, 0.02


def annotate(
    rgb: Image,
    objects: Sequence[ObjectAttributes],
    instances: Sequence[Instance] = (),
    caption: str = "",
    taxonomy: Taxonomy | None = None,
) -> Image:
    """A copy of the frame with boxes and labels, and with outlines if `instances` has one for each object.

    No label covers another. In a crowd, what is beyond the budget and what is near go first; the rest get a number.
    """
    canvas = np.array(cv2.cvtColor(rgb[..., ::-1], cv2.COLOR_BGR2RGB) if rgb.strides[2] < 0 else rgb, np.uint8)
    height, width = canvas.shape[:2]
    scale = max(0.4, max(width, height) / 3400)
    boxes = [_pixel_box(entry.box, width, height) for entry in objects]
    for position, (entry, box) in enumerate(zip(objects, boxes, strict=True)):
        if entry.category and not (entry.track_id or entry.attributes):
            continue
        mask = instances[position].mask if instances else None
        if mask is not None and mask.any():
            outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            corner = tuple(round(edge) for edge in instances[position].box[:2])
            cv2.drawContours(canvas, outlines, -1, colour_of(entry), round(4 * scale), offset=corner)
        else:
            cv2.rectangle(canvas, box[:2], box[2:], colour_of(entry), round(4 * scale))

    layout = _Layout(width, height, boxes)
    panels: list[tuple[_Rectangle, list[str], tuple[int, ...]]] = []
    if caption:
        panels.append(((0, 0, *_size([_printable(caption)], scale)), [_printable(caption)], _WHITE))
        layout.reserve(panels[0][0])
    taxonomy = taxonomy or street_taxonomy()
    urgent = {category.name for category, spec in taxonomy.attributes() if spec.beyond_budget}
    graded = graded_names(taxonomy)
    ranked = sorted(
        zip(objects, boxes, strict=True), key=lambda item: (item[0].category not in urgent, -_area(item[1]))
    )
    for entry, box in ranked:
        if entry.category in urgent or _area(box) < _SMALL_SHARE * width * height:
            layout.reserve(box)
    for entry, box in ranked:
        for lines in (label_lines(entry, graded), [f"#{entry.track_id}"]) if entry.track_id or entry.attributes else ():
            if place := layout.place(box, _size(lines, scale)):
                nearest = (min(max(place[0], box[0]), box[2]), min(max(place[1], box[1]), box[3]))
                cv2.line(canvas, place[:2], nearest, colour_of(entry), 1, cv2.LINE_AA)
                panels.append((place, lines, colour_of(entry)))
                break
    for (x0, y0, x1, y1), lines, colour in panels:
        canvas[y0:y1, x0:x1] = _PANEL
        line_height = (y1 - y0 - _PADDING) // len(lines)
        for row, line in enumerate(lines):
            origin = (x0 + _PADDING, y0 + (row + 1) * line_height - _PADDING // 2)
            cv2.putText(canvas, line, origin, _FONT, scale, _WHITE if row else colour, 1, cv2.LINE_AA)
    return canvas


def _pixel_box(box: Box, width: int, height: int) -> _Rectangle:
    x0, y0, x1, y1 = np.nan_to_num(box).clip(0, (width, height, width, height)).round().astype(int).tolist()
    return x0, y0, x1, y1


def _area(box: _Rectangle) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def colour_of(entry: ObjectAttributes) -> tuple[int, ...]:
    # Cyan to magenta only: a red, yellow or green outline would read as a light's state.
    hue = 0.48 + 0.42 * (entry.track_id * 0.618034 % 1)
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.55 if entry.category else 0, 1))


def graded_names(taxonomy: Taxonomy) -> set[str]:
    return {spec.name for _, spec in taxonomy.attributes() if "none" in spec.values}


def label_lines(entry: ObjectAttributes, graded: Collection[str]) -> list[str]:
    lines = [f"#{entry.track_id} {entry.category}" if entry.track_id else entry.category]
    for name, attribute in entry.attributes.items():
        if attribute.value not in (UNKNOWN, "none", "no"):
            needs_name = name in graded or attribute.value in _BARE_VALUES or attribute.value[-1:].isdecimal()
            text = f"{name} {attribute.value}" if needs_name else attribute.value
            if len(lines) > 1 and len(lines[-1]) + len(text) < 18:
                lines[-1] += f", {text}"
            else:
                lines.append(text)
    return [_printable(line)[:_MAX_LINE] for line in lines[:6]]


def _printable(text: str) -> str:
    """OpenCV's font has ASCII only."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _size(lines: Sequence[str], scale: float) -> tuple[int, int]:
    sizes = [cv2.getTextSize(line, _FONT, scale, 1)[0] for line in lines]
    line_height = max(size[1] for size in sizes) + _PADDING + 1
    return max(size[0] for size in sizes) + 2 * _PADDING, len(lines) * line_height + _PADDING


class _Layout:
    """Finds room for labels: never on another label, and on as little of the objects as can be."""

    _CELL = 4

    def __init__(self, width: int, height: int, boxes: Sequence[_Rectangle]) -> None:
        self._width, self._height = width, height
        self._cost = np.zeros((height // self._CELL + 1, width // self._CELL + 1), np.float32)
        for box in boxes:
            cells = self._cells(box)
            cells += 1 / cells.size

    def reserve(self, rectangle: _Rectangle) -> None:
        self._cells(rectangle)[:] = np.inf

    def place(self, box: _Rectangle, size: tuple[int, int]) -> _Rectangle | None:
        (x0, y0, x1, y1), (width, height), gap = box, size, self._CELL
        corners = [
            (x, y)
            for lift in (gap, height // 2, height + 3 * gap, 2 * height + 5 * gap)
            for y in (y0 - height - lift, y1 + lift)
            for x in (x0, x1 - width)
        ]
        best, least = None, _MOST_HIDDEN
        for rank, (x, y) in enumerate([*corners, (x1 + gap, y0), (x0 - width - gap, y0)]):
            x, y = max(min(x, self._width - width), 0), max(min(y, self._height - height), 0)
            if least <= rank * _COST_OF_DISTANCE:
                break
            rectangle = (x, y, x + width, y + height)
            if (cost := float(self._cells(rectangle).sum()) + rank * _COST_OF_DISTANCE) < least:
                best, least = rectangle, cost
        if best:
            self.reserve(best)
        return best

    def _cells(self, rectangle: _Rectangle) -> np.ndarray:
        x0, y0, x1, y1 = (edge // self._CELL for edge in rectangle)
        return self._cost[y0 : max(y0, y1) + 1, x0 : max(x0, x1) + 1]
