"""From a network's logits to calibrated probabilities, for one attribute."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import FiniteFloat, PositiveFloat

from attr_perception.schema import Share, fold
from attr_perception.taxonomy import AttributeSpec


@dataclass(frozen=True)
class Calibration:
    """What `export` fitted for one attribute."""

    temperature: PositiveFloat
    thresholds: Mapping[str, Share]
    """The least confidence at which each value is published. A value that is missing had no training example."""
    offsets: Mapping[str, FiniteFloat] = field(default_factory=dict)
    """By value, added to its logit."""


class Head:
    """One attribute that the model was trained on, and the way from its logits to probabilities."""

    def __init__(self, spec: AttributeSpec, calibration: Calibration) -> None:
        self.spec = spec
        self.calibration = calibration
        self.thresholds = cache(self._thresholds)
        is_trained = np.array([value in calibration.thresholds for value in spec.values])
        offsets = [calibration.offsets.get(value, 0) for value in spec.values]
        self._offset = np.where(is_trained, offsets, -np.inf).astype(np.float32)
        self._allowed = {
            label: is_trained & np.isin(spec.values, values) for label, values in spec.label_allows.items()
        }

    def _thresholds(self, min_confidence: float) -> list[float]:
        """The confidence that each value needs. A negative `min_confidence` takes the calibrated ones."""
        spec = self.spec
        floors = {**spec.min_confidence, **dict.fromkeys(spec.withheld, math.inf)} if min_confidence else {}
        if min_confidence >= 0:
            return [max(min_confidence, floors.get(value, 0)) for value in spec.values]
        # Only an illegible view brings the best value's confidence below chance.
        chance, calibrated = 1 / len(spec.values), self.calibration.thresholds
        return [max(calibrated.get(value, math.inf), floors.get(value, 0), chance) for value in spec.values]

    def probabilities(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """[..., taxonomy.width] to [..., len(spec.values)]."""
        scaled = (logits[..., self.spec.outputs] + self._offset) / np.float32(self.calibration.temperature)
        odds = np.exp(scaled - scaled.max(-1, keepdims=True))
        return np.asarray(odds / odds.sum(-1, keepdims=True))

    def best(self, probabilities: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """For each row, the best guess's place among the values, and its confidence."""
        if scale := self.spec.number:
            numbers, confidences = scale.read(probabilities)
            return scale.nearest_mark(numbers), confidences
        return probabilities.argmax(-1), probabilities.max(-1)

    def given_label(self, probabilities: NDArray[np.float32], label: str) -> NDArray[np.float32]:
        """Rule out what the segmenter's label rules out. All zeros if it leaves no trained value."""
        allowed = self._allowed.get(fold(label))
        if allowed is None:
            return probabilities
        kept = (probabilities + np.float32(1e-6)) * allowed
        if self.spec.lamps:
            # A value that the lamp's hue has ruled out must stay so.
            return np.asarray(kept * (probabilities > 0) * probabilities.sum() / max(kept.sum(), np.float32(1e-9)))
        return np.asarray(kept / max(kept.sum(), np.float32(1e-9)))
