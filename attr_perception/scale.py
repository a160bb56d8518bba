"""A numeric attribute's range. The network chooses among evenly spaced marks on it, and a number is read from them."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PositiveFloat, model_validator

from attr_perception.schema import Section

MAX_MARKS = 1000


class Scale(Section):
    """As in the taxonomy's `number`. docs/training.md explains the keys."""

    range: tuple[float, float]
    step: PositiveFloat
    tolerance: PositiveFloat
    decimals: int = Field(0, ge=0, le=9)
    wraps: bool = False
    mirror_negates: bool = False
    implied_by: dict[str, dict[str, tuple[float, float]]] = {}

    @model_validator(mode="after")
    def _has_even_marks(self) -> "Scale":
        low, high = self.range
        steps = (high - low) / self.step
        if not 2 <= steps <= MAX_MARKS or not math.isclose(steps, round(steps)):
            raise ValueError(f"range must run upwards, in 2 to {MAX_MARKS} whole steps")
        if self.tolerance < self.step / 2:
            raise ValueError("tolerance must be at least half a step")
        if self.mirror_negates and low != -high:
            raise ValueError("mirror_negates needs a range with 0 in its middle")
        return self

    @cached_property
    def marks(self) -> NDArray[np.float64]:
        """Where the range wraps, its two ends are one mark: the upper."""
        low, high = self.range
        return np.linspace(low, high, round((high - low) / self.step) + 1).round(9)[int(self.wraps) :]

    def difference(self, numbers: ArrayLike, others: ArrayLike) -> NDArray[np.float64]:
        gaps, period = np.asarray(numbers, float) - np.asarray(others, float), self.range[1] - self.range[0]
        return np.asarray((gaps + period / 2) % period - period / 2 if self.wraps else gaps)

    def nearest_mark(self, numbers: ArrayLike) -> NDArray[np.intp]:
        return np.asarray(np.abs(self.difference(np.asarray(numbers)[..., None], self.marks)).argmin(-1))

    def parse(self, text: str) -> float | None:
        """None unless it is a number on the scale."""
        try:
            number = float(text)
        except ValueError:
            return None
        return number if math.isfinite(number) and (self.wraps or self.range[0] <= number <= self.range[1]) else None

    def text(self, number: float) -> str:
        low, high = self.range
        number = round(number, self.decimals)
        # Adding 0.0 turns -0.0 into 0.0.
        return f"{(high - (high - number) % (high - low) if self.wraps else number) + 0.0:.{self.decimals}f}"

    def within(self, number: float, reach: float) -> NDArray[np.bool_]:
        """By mark."""
        return np.abs(self.difference(self.marks, number)) <= reach

    def spread(self, number: float) -> NDArray[np.float64]:
        """The probability of each mark that teaches this number."""
        odds = np.exp(-((self.difference(self.marks, number) / max(self.tolerance / 3, self.step / 2)) ** 2) / 2)
        return np.asarray(odds / odds.sum())

    def read(self, probabilities: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """From [..., marks], the number and the probability that the truth is within tolerance of it.

        It is the mean around the likeliest stretch: that of all marks would lie between two rivals, and fit neither.
        """
        shares, moments = self._windows
        mass = probabilities @ shares
        best, confidence = mass.argmax(-1), mass.max(-1)
        return self.marks[best] + (probabilities * moments[best]).sum(-1) / np.maximum(confidence, 1e-9), confidence

    @cached_property
    def _windows(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each mark, the share of each mark's step within tolerance of it, and that times the way there."""
        gaps = self.difference(self.marks, self.marks[:, None])
        shares = ((self.tolerance - np.abs(gaps)) / self.step + 0.5).clip(0, 1)
        return shares, shares * gaps
