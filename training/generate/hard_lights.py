"""Real lights as a worse camera would show them. For testing: it shares no drawing with the training lights."""

import cv2
import numpy as np

from attr_perception.datasets.records import Record
from attr_perception.objects import Image
from attr_perception.pictures import read_image
from attr_perception.training.generate.camera import LIGHT, Sample
from attr_perception.training.generate.dice import Dice, Pixels

WIDTH, HEIGHT = 32, 72
PICTURE = (36, 52)
ARROW = np.array([(-1, 0), (0, -0.9), (0, -0.35), (1, -0.35), (1, 0.35), (0, 0.35), (0, 0.9)])
AMBER = np.array([1, 0.66, 0.15], np.float32)


def hard_light(record: Record, dice: Dice) -> Sample:
    """`record` is an upright light with a `state`."""
    rgb = read_image(record.image)
    x0, y0, x1, y1 = record.instance(*rgb.shape[:2]).box
    crop = rgb[int(y0) : int(np.ceil(y1)), int(x0) : int(np.ceil(x1))]
    light = cv2.resize(crop, (WIDTH, HEIGHT)) / np.float32(255)
    state = record.attributes["state"][0]
    lamp, middle = _lamp(light, state)
    shining = light * lamp
    changes = dice.weighted({"dark": 4, "arrow": 3, "with_yellow": 3 * (state == "red")})
    if changes == "arrow":
        outline = dice.choice((ARROW, -ARROW, ARROW[:, ::-1])) * WIDTH * 0.27 + middle
        shining *= cv2.fillPoly(np.zeros_like(light), [outline.astype(np.int32)], (1, 1, 1))
    elif changes == "with_yellow":
        shining += np.roll(shining.max(axis=2, keepdims=True), round(HEIGHT * 0.26), axis=0) * AMBER
    darkness = dice.scale(0.08, 0.45)
    light = light * (1 - lamp) * darkness + shining * dice.uniform(0.55, 1.3)
    return _boxed(light, darkness, {"state": state, "degraded": changes}, dice)


def _lamp(light: Pixels, state: str) -> tuple[Pixels, Pixels]:
    """Coverage and middle of the lit lamp: the most colourful bright spot in its part of the housing."""
    colourful = cv2.GaussianBlur(np.ptp(light, axis=2) * light.max(axis=2), (0, 0), 4)
    top = round(HEIGHT * {"red": 0.08, "yellow": 0.33}.get(state, 0.55))
    x, y = cv2.minMaxLoc(colourful[top : top + round(HEIGHT * 0.37), 6:-6])[3]
    disc = cv2.circle(np.zeros(light.shape[:2], np.float32), (x + 6, y + top), round(WIDTH * 0.25), (1,), -1)
    return cv2.GaussianBlur(disc, (0, 0), 1.2)[..., None], np.array([x + 6, y + top])


def _boxed(light: Pixels, darkness: float, attributes: dict[str, str], dice: Dice) -> Sample:
    """In a box of about 15 x 24 pixels, on dark surroundings, under a colour cast."""
    texture = cv2.resize(dice.arrays.random((7, 5), np.float32), PICTURE, interpolation=cv2.INTER_CUBIC)[..., None]
    hue = np.array(dice.choice(((1, 1, 1), (0.6, 1, 0.6), (0.7, 0.85, 1), (1, 0.85, 0.7))), np.float32)
    picture = (0.3 + texture) * hue * darkness * dice.uniform(0.3, 0.8)
    height = dice.randint(15, 23)
    width = round(height * dice.uniform(0.4, 0.52))
    left, top = (PICTURE[0] - width) // 2 + dice.randint(-2, 2), (PICTURE[1] - height) // 2 + dice.randint(-1, 1)
    picture[top : top + height, left : left + width] = cv2.resize(light, (width, height), interpolation=cv2.INTER_AREA)
    picture = cv2.GaussianBlur(picture, (0, 0), dice.uniform(0.4, 0.9)) * dice.arrays.uniform(0.78, 1.22, 3)
    picture = picture + dice.arrays.normal(0, dice.uniform(0.003, 0.02), picture.shape)
    rgb: Image = (picture.clip(0, 1) * 255).astype(np.uint8)
    half_width, half_height = dice.uniform(6.5, 8.5), dice.uniform(11, 13)
    x, y = PICTURE[0] / 2, PICTURE[1] / 2
    return Sample(LIGHT, rgb, (x - half_width, y - half_height, x + half_width, y + half_height), None, attributes)
