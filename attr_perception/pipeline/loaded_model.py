"""From objects in a frame to calibrated probabilities."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.interface import Backend
from attr_perception.backends.selection import GPU_BACKENDS, open_backend
from attr_perception.model.crops import object_inputs, scene_inputs
from attr_perception.model.folder import Model, Part
from attr_perception.pipeline.frame import Frame, Sighting
from attr_perception.pipeline.settings import Settings

_CROPS_AT_ONCE = 64

Probabilities = dict[str, NDArray[np.float32]]
"""By attribute, in the order of its values. Empty where the network's output was not finite."""
Scenes = dict[Part, Any]
"""Scene features, which only the part's backend can use."""

logger = logging.getLogger(__name__)


class LoadedModel:
    """A model on its backends. It keeps nothing of any camera, so several can share it, from one thread at a time."""

    def __init__(self, model: Model, backends: Mapping[Part, Backend]) -> None:
        self.model, self.backends = model, backends
        self.scene_max_age_s = min(part.preprocessing.scene_max_age_s for part in model.parts)

    @classmethod
    def open(cls, settings: Settings, on_status: Callable[[str], None] = logger.info) -> "LoadedModel":
        model, engine_dir = Model.load(settings.model), Path(settings.engine_dir) if settings.engine_dir else None
        backends, name = {}, settings.backend
        for part in model.parts:
            backend = backends[part] = open_backend(part, name, settings.threads, engine_dir, on_status)
            # Once `auto` has fallen back to the CPU, the GPU is not tried again.
            name = name if backend.name in GPU_BACKENDS else backend.name
        return cls(model, backends)

    def infer(self, frame: Frame, sightings: Sequence[Sighting], scenes: Scenes) -> list[Probabilities]:
        """`scenes` are those of a recent frame from this camera. Any that is needed and missing is added."""
        rows_by_part = defaultdict(list)
        for row, sighting in enumerate(sightings):
            rows_by_part[self.model.part_of[sighting.category.name]].append(row)
        statistics, logits = frame.statistics, np.empty((len(sightings), self.model.taxonomy.width), np.float32)
        for part, rows in rows_by_part.items():
            backend = self.backends[part]
            if part not in scenes:
                boxes = [sighting.instance.box for sighting in frame.sightings]
                scenes[part] = backend.encode_scene(scene_inputs(frame.rgb, boxes, part.preprocessing))
                statistics.lap("scene")
            for start in range(0, len(rows), _CROPS_AT_ONCE):
                batch = rows[start : start + _CROPS_AT_ONCE]
                instances = [sightings[row].instance for row in batch]
                indices = [sightings[row].category.index for row in batch]
                inputs = object_inputs(frame.rgb, instances, indices, part.preprocessing)
                statistics.lap("crop")
                logits[batch] = backend.infer(inputs, scenes[part])
                statistics.lap("network")
        predictions = self._probabilities(logits, sightings)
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
