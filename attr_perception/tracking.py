"""Identities over time, from geometry alone."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


class Tracker:
    def __init__(self) -> None:
        self._next_id = 1
        self.reset()

    def reset(self) -> None:
        self.ids = np.empty(0, np.int64)
        self._boxes = np.empty((0, 4))
        self._categories = np.empty(0, np.int64)

    def update(self, boxes, silhouettes, categories, stamp, frame_size, keys=None):
        categories = np.array(categories, np.int64)
        a, b = self._boxes[:, None], boxes[None]
        overlap = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
        iou = overlap / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - overlap)
        iou *= self._categories[:, None] == categories
        ids = np.zeros(len(boxes), np.int64)
        for row, column in zip(*linear_sum_assignment(-iou)):
            if iou[row, column] > 0.2:
                ids[column] = self.ids[row]
        for column in np.flatnonzero(ids == 0):
            ids[column] = self._next_id
            self._next_id += 1
        self.ids, self._boxes, self._categories = ids, boxes, categories
        return ids.tolist()
