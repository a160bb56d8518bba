"""Cars, built from a side profile."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from attr_perception.datasets.synthetic.canvas import EYE, Canvas, Colour, Points, arc, shade

GLASS, TYRE, TRIM = (38, 50, 62), (22, 22, 24), (34, 35, 38)
HALF_WIDTH = 0.88


@dataclass(frozen=True)
class Shape:
    """Lengths from the middle of the car, forwards, and heights."""

    tail: float
    nose: float
    waist: float
    roof: float
    cabin: tuple[float, float, float, float]
    """Foot and top of the rear window, top and foot of the windscreen."""
    wheel: float


SEDAN = Shape(-2.3, 2.3, 0.95, 1.44, (-1.7, -0.95, 0.35, 1.15), 0.33)
HATCHBACK = Shape(-1.95, 2.05, 0.96, 1.48, (-1.9, -1.45, 0.3, 1.1), 0.32)
SUV = Shape(-2.25, 2.3, 1.12, 1.74, (-2.2, -1.9, 0.4, 1.1), 0.4)
VAN = Shape(-2.5, 2.45, 1.2, 2.05, (-2.46, -2.36, 1.05, 1.8), 0.35)


class Car:
    """`heading` is in degrees: 0 drives to the right, 90 away from the camera."""

    def __init__(
        self, shape: Shape, paint: Colour, x: float, z: float, heading: float, driven: float, object_id: int
    ) -> None:
        self.shape, self.paint, self.driven, self.object_id = shape, paint, driven, object_id
        cos, sin = math.cos(math.radians(heading)), math.sin(math.radians(heading))
        self.axes = np.array([(cos, 0, sin), (0, 1, 0), (-sin, 0, cos)])
        self.position = np.array([x, 0, z]) + driven * self.axes[0]
        self.eye = self.axes @ (EYE - self.position)
        self.near_side = math.copysign(1, self.eye[2])

    def draw(self, canvas: Canvas) -> None:
        shape = self.shape
        for spread, grey in ((0.3, 78), (0.18, 60), (0.02, 36)):
            ends, side = (shape.tail - spread, shape.nose + spread), HALF_WIDTH + spread
            shadow = [(ends[0], 0, -side), (ends[1], 0, -side), (ends[1], 0, side), (ends[0], 0, side)]
            canvas.fill(np.array(shadow) @ self.axes + self.position, (grey, grey, grey + 4))
        self._tyres(canvas)
        self._body(canvas)
        self._cabin(canvas)
        if abs(self.eye[2]) > HALF_WIDTH:
            self._side(canvas)
        if not shape.tail < self.eye[0] < shape.nose:
            self._end(canvas, is_front=self.eye[0] > 0)

    def _fill(self, canvas: Canvas, points: ArrayLike, colour: Colour) -> None:
        canvas.fill(np.asarray(points) @ self.axes + self.position, colour, self.object_id)

    def _on_side(self, outline: ArrayLike, side: float | None = None) -> Points:
        """Lift (length, height) points onto a flank, which leans inwards above the waist."""
        along, up = np.asarray(outline, float).T
        half_width = HALF_WIDTH - 0.4 * np.maximum(up - self.shape.waist, 0)
        return np.stack([along, up, (side or self.near_side) * half_width], -1)

    def _extrude(self, canvas: Canvas, profile: list[tuple[float, float]], glazed: tuple[int, ...] = ()) -> None:
        left, right = self._on_side(profile, 1), self._on_side(profile, -1)
        for index in range(len(profile) - 1):
            along, up, _ = left[index + 1] - left[index]
            normal = np.array([-up, along, 0]) / math.hypot(along, up)
            if normal @ (self.eye - left[index]) > 0:
                panel = np.array([left[index], left[index + 1], right[index + 1], right[index]])
                self._fill(canvas, panel, shade(self.paint, 0.82 + 0.3 * normal[1], 0.16 * max(normal[1], 0)))
                if index in glazed:
                    self._fill(canvas, panel.mean(0) + 0.87 * (panel - panel.mean(0)), shade(GLASS, 1, 0.14))
        if abs(self.eye[2]) > HALF_WIDTH:
            self._fill(canvas, self._on_side(profile), shade(self.paint, 0.95))

    def _tyres(self, canvas: Canvas) -> None:
        radius = self.shape.wheel
        for axle in (self.shape.tail + 0.85, self.shape.nose - 0.85):
            for across in (-0.86, -0.8, -0.74, -0.68, 0.68, 0.74, 0.8, 0.86):
                self._fill(canvas, np.insert(arc(axle, radius, radius, radius), 2, across, axis=1), TYRE)

    def _body(self, canvas: Canvas) -> None:
        tail, nose, waist = self.shape.tail, self.shape.nose, self.shape.waist
        rear = [(tail + 0.25, 0.22), (tail, 0.36), (tail, waist - 0.12), (tail + 0.05, waist)]
        bonnet = [(self.shape.cabin[3], waist), (nose - 0.3, waist - 0.1), (nose, waist - 0.22)]
        self._extrude(canvas, [*rear, *bonnet, (nose, 0.3), (nose - 0.15, 0.2)])

    def _cabin(self, canvas: Canvas) -> None:
        (a, b, c, d), waist, roof = self.shape.cabin, self.shape.waist, self.shape.roof
        profile = [(a, waist), (b, roof - 0.05), (b + 0.35, roof), (c - 0.35, roof), (c, roof - 0.05), (d, waist)]
        self._extrude(canvas, profile, glazed=(0, 4))

    def _side(self, canvas: Canvas) -> None:
        shape = self.shape
        (a, b, c, d), tail, nose, waist = shape.cabin, shape.tail, shape.nose, shape.waist
        sill, top, pillar = waist + 0.02, shape.roof - 0.1, c - 0.65

        def paint(outline: ArrayLike, colour: Colour) -> None:
            self._fill(canvas, self._on_side(outline), colour)

        def patch(x0: float, x1: float, y0: float, y1: float, colour: Colour) -> None:
            paint([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], colour)

        for height in np.linspace(waist - 0.25, 0.36, 7):
            patch(tail + 0.02, nose - 0.02, 0.31, height, shade(self.paint, 0.5 + 0.42 * height / (waist - 0.25)))
        patch(tail + 0.25, nose - 0.15, 0.2, 0.3, TRIM)
        patch(tail + 0.3, d + 0.2, waist - 0.17, waist - 0.15, shade(self.paint, 1.1, 0.2))
        paint([(a + 0.32, sill), (b + 0.18, top), (pillar - 0.05, top), (pillar - 0.05, sill)], GLASS)
        paint([(pillar + 0.05, sill), (pillar + 0.05, top), (c - 0.06, top), (d - 0.2, sill)], GLASS)
        for seam in (pillar - 0.9, pillar, d - 0.15):
            patch(seam, seam + 0.004, 0.32, waist, shade(self.paint, 0.5))
        for handle in (pillar - 0.8, pillar + 0.1):
            patch(handle, handle + 0.17, waist - 0.13, waist - 0.11, shade(self.paint, 0.45))
        paint(arc(d - 0.32, waist + 0.06, 0.1, 0.06), shade(self.paint, 0.6))
        lamp = waist - 0.3
        paint([(tail, lamp), (tail + 0.18, lamp), (tail + 0.36, lamp + 0.15), (tail, lamp + 0.17)], (170, 18, 22))
        paint(
            [(nose, lamp - 0.04), (nose - 0.3, lamp), (nose - 0.5, lamp + 0.15), (nose, lamp + 0.08)], (225, 230, 235)
        )
        radius = shape.wheel
        for axle in (tail + 0.85, nose - 0.85):
            paint(arc(axle, radius, radius + 0.06, radius + 0.06, -20, 200), (12, 12, 14))
            paint(arc(axle, radius, radius, radius), TYRE)
            paint(arc(axle, radius, 0.66 * radius, 0.66 * radius), (176, 180, 186))
            turned = -math.degrees(self.driven / radius)
            for gap in turned + np.arange(0, 360, 72):
                paint([(axle, radius), *arc(axle, radius, 0.56 * radius, 0.56 * radius, gap, gap + 36)[::9]], TRIM)

    def _end(self, canvas: Canvas, is_front: bool) -> None:
        waist, along = self.shape.waist, self.shape.nose if is_front else self.shape.tail

        def patch(left: float, right: float, y0: float, y1: float, colour: Colour) -> None:
            self._fill(canvas, [(along, y0, left), (along, y0, right), (along, y1, right), (along, y1, left)], colour)

        patch(-0.84, 0.84, 0.26, 0.4, TRIM)
        lamps = waist - (0.35 if is_front else 0.28)
        if is_front:
            patch(-0.42, 0.42, lamps - 0.06, lamps + 0.11, TRIM)
        for side in (-1, 1):
            patch(0.5 * side, 0.86 * side, lamps, lamps + 0.13, (235, 238, 240) if is_front else (185, 20, 24))
        patch(-0.25, 0.25, lamps - 0.19, lamps - 0.09, (228, 228, 220))
