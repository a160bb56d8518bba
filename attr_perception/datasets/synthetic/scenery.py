"""What stands still: sky, houses, trees and roads, the traffic light and the speed signs."""

import cv2
import numpy as np

from attr_perception.datasets.synthetic.canvas import HORIZON, Canvas, Colour, arc, shade

LIGHT_ID, SIGN_ID = 19, 20
KERBS = (-5.6, 4.2)
CROSSING = (14.5, 23.0)
WALLS = [(214, 190, 160), (172, 104, 84), (226, 220, 204), (150, 160, 168), (206, 168, 120), (188, 136, 116)]
LAMPS = {"red": (255, 44, 36), "yellow": (255, 186, 30), "green": (20, 240, 170)}
POLE = (108, 113, 118)
# Strokes in a cell 1 wide and 2 high. OpenCV's own letters differ from version to version.
DIGITS = {
    "0": [*arc(0.5, 1.5, 0.46, 0.5, 0, 180), *arc(0.5, 0.5, 0.46, 0.5, 180, 360), (0.96, 1.5)],
    "3": [*arc(0.47, 1.53, 0.44, 0.47, 160, -95), *arc(0.48, 0.53, 0.49, 0.53, 95, -165)],
    "5": [(0.9, 2), (0.16, 2), *arc(0.48, 0.64, 0.49, 0.64, 138, -155)],
}


def draw_backdrop(canvas: Canvas) -> None:
    random = np.random.default_rng(0)
    height = np.linspace(0, 1 / HORIZON, canvas.height).clip(0, 1)[:, None, None]
    sky = (1 - height) * (92, 146, 214) + height * (214, 226, 238)
    size = (canvas.width, canvas.height)
    octaves = [cv2.resize(random.normal(size=(n, n)), size, interpolation=cv2.INTER_CUBIC) / n for n in (8, 20, 50)]
    clouds = (5 * sum(octaves, np.zeros(size[::-1]))).clip(0, 0.85)[..., None]
    canvas.rgb[:] = sky + clouds * (250 - sky)
    _roads(canvas)
    for z in range(170, 28, -14):
        for x0, x1 in ((KERBS[0] - 18, KERBS[0] - 3.5), (KERBS[1] + 3.5, KERBS[1] + 18)):
            _house(canvas, x0, x1, z, int(random.integers(3, 6)), WALLS[random.integers(len(WALLS))])
    for z in (150, 120, 95, 74, 56, 41, 27):
        for x in (KERBS[0] - 1.6, KERBS[1] + 1.9):
            _tree(canvas, x, z, random)
    canvas.rgb[:] = (canvas.rgb + random.normal(0, 3, (*size[::-1], 1))).clip(0, 255)


def draw_light(canvas: Canvas, x: float, z: float, state: str) -> None:
    canvas.front(x - 0.045, x + 0.045, 0, 2.7, z, POLE)
    canvas.front(x - 0.17, x + 0.17, 2.62, 3.58, z, (26, 28, 30), LIGHT_ID)
    for y, (name, colour) in zip((3.4, 3.1, 2.8), LAMPS.items(), strict=True):
        canvas.disc(x, y + 0.012, z, 0.132, (10, 11, 12))
        if name == state:
            for radius, light, white in ((0.135, 0.3, 0), (0.115, 0.75, 0), (0.1, 1, 0), (0.06, 1.15, 0.18)):
                canvas.disc(x, y, z, radius, shade(colour, light, white))
        else:
            canvas.disc(x, y, z, 0.105, shade(colour, 0.08, 0.1))


def draw_speed_sign(canvas: Canvas, x: float, z: float, limit: str) -> None:
    y = 2.65
    canvas.front(x - 0.03, x + 0.03, 0, y, z, POLE)
    for radius, colour in ((0.36, (225, 225, 222)), (0.345, (196, 28, 34)), (0.262, (238, 238, 234))):
        canvas.disc(x, y, z, radius, colour, SIGN_ID)
    for left, digit in zip((x - 0.178, x + 0.028), limit, strict=True):
        stroke = np.array(DIGITS[digit]) * (0.15, 0.125) + (left, y - 0.125)
        pixels = np.round(canvas.project(np.insert(stroke, 2, z, axis=1)) * 16).astype(np.int32)
        cv2.polylines(canvas.rgb, [pixels], False, (24, 24, 26), round(0.03 * canvas.focal / z), cv2.LINE_AA, 4)


def _roads(canvas: Canvas) -> None:
    (left, right), (near, far), white = KERBS, CROSSING, (222, 222, 216)
    canvas.ground(-300, 300, 3, 600, (98, 99, 104))
    for x0, x1 in ((-60, left), (right, 60)):
        for z0, z1 in ((3, near - 1), (far + 1, 400)):
            canvas.ground(x0, x1, z0, z1, (124, 122, 118))
            canvas.ground(x0, x1, z0, z1, (172, 168, 160), y=0.12)
    for z in (3.5, *range(27, 200, 6)):
        canvas.ground(-1.78, -1.64, z, z + 3.2, white)
    canvas.ground(-1.7, right - 0.2, 7.2, 7.6, white)
    for x in np.arange(left + 0.4, right - 0.5, 1.0):
        canvas.ground(x, x + 0.5, 9, 12, white)
    for x in (*range(-30, -9, 4), *range(6, 30, 4)):
        canvas.ground(x, x + 2, 18.7, 18.85, white)


def _house(canvas: Canvas, x0: float, x1: float, z: float, floors: int, wall: Colour) -> None:
    haze, top = z / 260, 3.1 * floors + 0.8
    street, light = (x1, 1.0) if x1 < 0 else (x0, 0.68)
    canvas.flank(z, z + 14, 0, top, street, shade(wall, light, haze))
    canvas.flank(z, z + 14, top - 0.4, top, street, shade(wall, 0.55, haze))
    canvas.front(x0, x1, 0, top, z, shade(wall, 0.88, haze))
    canvas.front(x0, x1, 0, 0.7, z, shade(wall, 0.6, haze))
    for floor in range(floors):
        y = 1.2 + 3.1 * floor
        canvas.front(x0, x1, y + 2.2, y + 2.32, z, shade(wall, 0.72, haze))
        for offset in np.arange(1, 13, 2.7):
            glass = shade((52, 68, 86), 1, haze + 0.05 * floor)
            canvas.flank(z + offset, z + offset + 1.3, y, y + 1.7, street, glass)
            x = x0 + offset
            canvas.front(x - 0.1, x + 1.4, y - 0.12, y + 1.8, z, shade((232, 230, 224), 0.95, haze))
            for pane in (x, x + 0.7):
                canvas.front(pane, pane + 0.6, y, y + 1.7, z, glass)


def _tree(canvas: Canvas, x: float, z: float, random: np.random.Generator) -> None:
    canvas.front(x - 0.13, x + 0.13, 0.1, 4.5, z, shade((78, 62, 48), 1, z / 260))
    for light in np.linspace(0.45, 1.25, 420):
        angle, reach = random.uniform(0, 2 * np.pi), np.sqrt(random.uniform()) * (2.3 - 0.5 * light)
        leaf_x, leaf_y = x + reach * np.cos(angle) + 0.3 * light, 5 + 1.15 * reach * np.sin(angle) + 0.6 * light
        canvas.disc(leaf_x, leaf_y, z, 0.5 - 0.32 * light, shade((84, 124, 58), light, z / 260))
