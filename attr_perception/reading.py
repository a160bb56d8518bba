"""From objects in a frame to calibrated probabilities: cropping, the two graphs, and the scene's cache."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.interface import Backend
from attr_perception.backends.model import Model
from attr_perception.crops import Inputs, object_inputs, scene_inputs
from attr_perception.frame_statistics import FrameStatistics
from attr_perception.objects import Image, Instance
from attr_perception.taxonomy import Category

_CROPS_AT_ONCE = 64

Probabilities = dict[str, NDArray[np.float32]]
"""By attribute, in the order of its values. Empty where the network's output was not finite."""


class Scene:
    """A frame's input to the scene graph."""

    def __init__(self, rgb: Image, instances: Sequence[Instance], model: Model, stamp: float = -math.inf) -> None:
        self.inputs: Inputs = scene_inputs(rgb, [instance.box for instance in instances], model.preprocessing)
        self.stamp = stamp


class Reader:
    def __init__(self, model: Model, backend: Backend) -> None:
        self._model = model
        self._backend = backend
        self._scene_in_backend: Scene | None = None

    def read(
        self,
        rgb: Image,
        scene: Scene,
        instances: Sequence[Instance],
        categories: Sequence[Category],
        statistics: FrameStatistics,
    ) -> list[Probabilities]:
        if scene is not self._scene_in_backend:
            self._scene_in_backend = None
            self._backend.set_scene(scene.inputs)
            self._scene_in_backend = scene
        statistics.lap("scene")
        readings = []
        for start in range(0, len(instances), _CROPS_AT_ONCE):
            batch = slice(start, start + _CROPS_AT_ONCE)
            indices = [category.index for category in categories[batch]]
            inputs = object_inputs(rgb, instances[batch], indices, self._model.preprocessing)
            statistics.lap("crop")
            logits = self._backend.read_objects(inputs)
            statistics.lap("network")
            readings += self._probabilities(logits, categories[batch])
            statistics.lap("fuse")
        statistics.read = len(readings)
        statistics.non_finite = sum(not reading for reading in readings)
        return readings

    def _probabilities(self, logits: NDArray[np.float32], categories: Sequence[Category]) -> list[Probabilities]:
        rows_by_category = defaultdict(list)
        for row in np.flatnonzero(np.isfinite(logits).all(1)).tolist():
            rows_by_category[categories[row].name].append(row)
        readings: list[Probabilities] = [{} for _ in categories]
        for category, rows in rows_by_category.items():
            chosen = logits[rows]
            for name, head in self._model.heads[category].items():
                for row, probabilities in zip(rows, head.probabilities(chosen), strict=True):
                    readings[row][name] = probabilities
        return readings
