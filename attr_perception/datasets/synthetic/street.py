"""The synthetic clip: waiting at a light while traffic crosses, until it turns green and then yellow."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.synthetic.canvas import Canvas, Colour
from attr_perception.datasets.synthetic.scenery import draw_backdrop, draw_light, draw_speed_sign
from attr_perception.datasets.synthetic.vehicles import HATCHBACK, SEDAN, SUV, VAN, Car, Shape
from attr_perception.objects import Image

DURATION_S = 12.0
CAR_ID = 26_000
RED, BLUE, GREEN, YELLOW = (190, 30, 34), (32, 78, 176), (40, 122, 66), (236, 196, 36)
WHITE, GREY, BLACK = (240, 241, 243), (150, 154, 160), (34, 35, 40)
Trip = tuple[Shape, Colour, float, float, float, float, float]
"""Shape, paint, heading, x and z when it sets off, the time at which it does, and its speed."""
TRAFFIC: list[Trip] = [
    (SEDAN, RED, 0, -9.0, 16.5, 0, 5.0),
    (SUV, GREEN, 0, -21.0, 16.5, 0, 5.0),
    (VAN, WHITE, 180, 10.0, 21.0, 0, 5.5),
    (HATCHBACK, YELLOW, 180, 20.0, 21.0, 0, 5.5),
    (SEDAN, BLUE, 270, -3.5, 28.0, 7.2, 4.0),
    (SUV, GREY, 270, -3.7, 37.0, 7.8, 4.2),
    (HATCHBACK, BLACK, 90, 3.0, 29.0, 0, 0),
]


def light_state(seconds: float) -> str:
    return "red" if seconds < 7 else "green" if seconds < 10.5 else "yellow"


class Street:
    """A street with moving cars, a light and signs, at any moment."""

    def __init__(self, width: int = 1280, height: int = 720, traffic: Sequence[Trip] = TRAFFIC) -> None:
        self._traffic = traffic
        self._backdrop = Canvas(np.empty((height, width, 3), np.uint8), np.zeros((height, width), np.uint16))
        draw_backdrop(self._backdrop)
        random = np.random.default_rng(0)
        self._sensor_noise = random.integers(0, 5, (height + 64, width, 3), np.uint8)

    def frame(self, seconds: float) -> tuple[Image, NDArray[np.uint16]]:
        """The picture and its Cityscapes-style id image."""
        canvas = Canvas(self._backdrop.rgb.copy(), self._backdrop.ids.copy())
        cars = [
            Car(shape, paint, x, z, heading, speed * max(seconds - start, 0), CAR_ID + number)
            for number, (shape, paint, heading, x, z, start, speed) in enumerate(self._traffic)
        ]
        for car in sorted(cars, key=lambda car: -car.position[2]):
            car.draw(canvas)
        draw_speed_sign(canvas, 6.2, 12.5, "30")
        draw_speed_sign(canvas, -6.1, 13.0, "50")
        draw_light(canvas, 4.5, 12.0, light_state(seconds))
        shift = round(seconds * 997) % 64
        rgb = cv2.add(cv2.GaussianBlur(canvas.rgb, (3, 3), 0.6), self._sensor_noise[shift : shift + canvas.height])
        return np.asarray(rgb, np.uint8), canvas.ids
