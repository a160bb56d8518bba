"""The one source of chance for a sample, so that it depends on its seed alone."""

import math
import random
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Colour = tuple[float, ...]
Pixels = NDArray[Any]


class Dice(random.Random):
    """Seeded random choices."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(self.getrandbits(64))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def around(self, reach: float) -> float:
        return self.uniform(-reach, reach)

    def scale(self, low: float, high: float) -> float:
        """As likely to be near `low` as near `high` in ratio."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def tint(self, colour: Colour, reach: float = 18) -> Colour:
        gain = self.uniform(0.82, 1.1)
        return tuple(min(max(channel * gain + self.around(reach), 0), 255) for channel in colour)

    def colour(self) -> Colour:
        return tuple(self.uniform(0, 255) for _ in range(3))
