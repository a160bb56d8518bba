"""What people use today: a crop classifier on every object, and DeepStream's rule for reusing a result."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from attr_perception.backends.onnx_runtime import Session
from attr_perception.backends.parity import probe_inputs
from attr_perception.model.folder import OBJECTS_GRAPH, Model
from attr_perception.objects import Image, Instance, ObjectAttributes
from attr_perception.pipeline import Pipeline
from attr_perception.tracking.motion import areas
from attr_perception.tracking.silhouettes import boxes_of
from attr_perception.tracking.tracker import Tracker

DEEPSTREAM_GROWTH = 1.2
_BATCHES = (1, 2, 4, 8, 16)

Predict = Callable[[Image, list[Instance]], list[ObjectAttributes]]


class CropClassifier:
    """The least that a classifier costs: one resize for each object, and its graph at the fastest batch size."""

    def __init__(self, model: Path, threads: int) -> None:
        (part,) = Model.load(model).parts
        self._session = Session(part.read(OBJECTS_GRAPH), part.path(OBJECTS_GRAPH), threads)
        self._side = part.preprocessing.crop_size
        self._unread = probe_inputs(part, max(_BATCHES))[1]
        self._batch = min(_BATCHES, key=self._seconds_per_crop)

    def predict(self, rgb: Image, instances: list[Instance]) -> list[ObjectAttributes]:
        """Without attributes: making them is left out of its time."""
        regions = [rgb[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes_of(instances).astype(int) + np.array([0, 0, 1, 1])]
        for start in range(0, len(regions), self._batch):
            self._run(np.stack([cv2.resize(each, (self._side,) * 2) for each in regions[start : start + self._batch]]))
        return [ObjectAttributes(0, each.instance_id, "", each.box) for each in instances]

    def process(self, rgb: Image, instances: list[Instance], stamp: float) -> list[ObjectAttributes]:
        return self.predict(rgb, instances)

    def _run(self, crops: Image) -> None:
        self._session.run({name: array[: len(crops)] for name, array in self._unread.items()} | {"crops": crops})

    def _seconds_per_crop(self, batch: int) -> float:
        crops, times = np.zeros((batch, self._side, self._side, 3), np.uint8), []
        for _ in range(8):
            start = time.process_time()
            self._run(crops)
            times.append(time.process_time() - start)
        return min(times) / batch


class DeepStreamRule:
    """With our tracker, a track is inferred when it is new and when its box has grown by a fifth."""

    def __init__(self, predict: Predict) -> None:
        self._predict = predict
        self._tracker: Tracker | None = None
        self._cache: dict[int, tuple[float, ObjectAttributes]] = {}

    def process(self, rgb: Image, instances: list[Instance], stamp: float) -> list[ObjectAttributes]:
        self._tracker = self._tracker or Tracker(rgb.shape[0], rgb.shape[1])
        ids, detections = self._tracker.update(instances, [each.label for each in instances], stamp)
        area = areas(detections.boxes)[:, 0].tolist()
        due = [
            position
            for position, track_id in enumerate(ids)
            if track_id not in self._cache or area[position] > DEEPSTREAM_GROWTH * self._cache[track_id][0]
        ]
        for position, result in zip(due, self._predict(rgb, [instances[at] for at in due]) if due else [], strict=True):
            self._cache[ids[position]] = (area[position], result)
        return [
            replace(self._cache[track_id][1], track_id=track_id, box=instance.box)
            for track_id, instance in zip(ids, instances, strict=True)
        ]


def under_deepstreams_rule(**settings: Any) -> DeepStreamRule:
    return DeepStreamRule(Pipeline(**settings).predict)
