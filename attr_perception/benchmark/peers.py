"""What people use today: a crop classifier on every object, and DeepStream's rule for reusing a result."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from attr_perception.backends.onnx_runtime import Session
from attr_perception.objects import Image, Instance, ObjectAttributes
from attr_perception.pipeline import Pipeline
from attr_perception.tracking.motion import areas
from attr_perception.tracking.silhouettes import boxes_of
from attr_perception.tracking.tracker import Tracker

CLASSIFIER_CROP = 128
DEEPSTREAM_GROWTH = 1.2


class CropClassifier:
    """Batches of the size that is fastest on this machine; normalisation is inside the graph."""

    def __init__(self, graph: Path, threads: int) -> None:
        self._session = Session(graph.read_bytes(), graph, threads)
        self._batch = min((1, 2, 4, 8, 16), key=self._seconds_per_crop)

    def process(self, rgb: Image, instances: list[Instance], stamp: float) -> list[ObjectAttributes]:
        """Publishes nothing: its weights are random, so only its time counts."""
        regions = [rgb[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes_of(instances).astype(int) + np.array([0, 0, 1, 1])]
        for start in range(0, len(regions), self._batch):
            crops = [cv2.resize(region, (CLASSIFIER_CROP,) * 2) for region in regions[start : start + self._batch]]
            self._session.run({"crops": np.stack(crops)})
        return []

    def _seconds_per_crop(self, batch: int) -> float:
        crops, times = np.zeros((batch, CLASSIFIER_CROP, CLASSIFIER_CROP, 3), np.uint8), []
        for _ in range(8):
            start = time.process_time()
            self._session.run({"crops": crops})
            times.append(time.process_time() - start)
        return min(times) / batch


class DeepStreamRule:
    """Our model and tracker. A track is inferred when it is new and when its box has grown by a fifth."""

    def __init__(self, **settings: Any) -> None:
        self._pipeline = Pipeline(**settings)
        self._tracker: Tracker | None = None
        self._cache: dict[int, tuple[float, ObjectAttributes]] = {}

    def process(self, rgb: Image, instances: list[Instance], stamp: float) -> list[ObjectAttributes]:
        self._tracker = self._tracker or Tracker(rgb.shape[0], rgb.shape[1])
        categories = [self._pipeline.model.taxonomy.category_of(instance.label) for instance in instances]
        ids, detections = self._tracker.update(instances, [each.name if each else "" for each in categories], stamp)
        area = areas(detections.boxes)[:, 0].tolist()
        due = [
            position
            for position, track_id in enumerate(ids)
            if track_id not in self._cache or area[position] > DEEPSTREAM_GROWTH * self._cache[track_id][0]
        ]
        for position, result in zip(due, self._pipeline.predict(rgb, [instances[at] for at in due]), strict=True):
            self._cache[ids[position]] = (area[position], result)
        return [
            replace(self._cache[track_id][1], track_id=track_id, box=instance.box)
            for track_id, instance in zip(ids, instances, strict=True)
        ]
