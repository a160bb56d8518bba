"""From objects in a frame to calibrated probabilities."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.interface import Backend
from attr_perception.backends.selection import open_backend
from attr_perception.model.crops import object_inputs, scene_inputs
from attr_perception.model.folder import Model
from attr_perception.pipeline.frame import Frame, Sighting
from attr_perception.pipeline.settings import Settings

_CROPS_AT_ONCE = 64

Probabilities = dict[str, NDArray[np.float32]]
"""By attribute, in the order of its values. Empty where the network's output was not finite."""

logger = logging.getLogger(__name__)


class LoadedModel:
    """A model on a backend. It keeps nothing of any camera, so several can share it, from one thread at a time."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self.model, self.backend = model, backend

    @classmethod
    def open(cls, settings: Settings, on_status: Callable[[str], None] = logger.info) -> "LoadedModel":
        model, engine_dir = Model.load(settings.model), Path(settings.engine_dir) if settings.engine_dir else None
        return cls(model, open_backend(model, settings.backend, settings.threads, engine_dir, on_status))

    def encode_scene(self, frame: Frame) -> Any:
        boxes = [sighting.instance.box for sighting in frame.sightings]
        scene = self.backend.encode_scene(scene_inputs(frame.rgb, boxes, self.model.preprocessing))
        frame.statistics.lap("scene")
        return scene

    def infer(self, frame: Frame, sightings: Sequence[Sighting], scene: Any) -> list[Probabilities]:
        """`scene` is that of this frame, or of a recent one from its camera."""
        statistics, predictions = frame.statistics, []
        for start in range(0, len(sightings), _CROPS_AT_ONCE):
            batch = sightings[start : start + _CROPS_AT_ONCE]
            instances, indices = [each.instance for each in batch], [each.category.index for each in batch]
            inputs = object_inputs(frame.rgb, instances, indices, self.model.preprocessing)
            statistics.lap("crop")
            logits = self.backend.infer(inputs, scene)
            statistics.lap("network")
            predictions += self._probabilities(logits, batch)
            statistics.lap("fuse")
        statistics.read = len(predictions)
        statistics.non_finite = sum(not prediction for prediction in predictions)
        return predictions

    def _probabilities(self, logits: NDArray[np.float32], sightings: Sequence[Sighting]) -> list[Probabilities]:
        rows_by_category = defaultdict(list)
        for row in np.flatnonzero(np.isfinite(logits).all(1)).tolist():
            rows_by_category[sightings[row].category.name].append(row)
        predictions: list[Probabilities] = [{} for _ in sightings]
        for category, rows in rows_by_category.items():
            chosen = logits[rows]
            for name, head in self.model.heads[category].items():
                for row, probabilities in zip(rows, head.probabilities(chosen), strict=True):
                    predictions[row][name] = probabilities
        return predictions
