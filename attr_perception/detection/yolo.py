"""An ONNX export in one of YOLO's layouts, for detection or segmentation."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.objects import Image, Instance, masked_instance

_SIDE, _PADDING, _SAME_OBJECT, _MOST_OBJECTS = 640, 114, 0.7, 300

Rows = NDArray[np.float32]


class YoloDetector:
    """`class_names` takes the place of those in the file's metadata."""

    def __init__(self, path: Path, least_score: float, class_names: Mapping[int, str]) -> None:
        self._path, self._least_score = path, least_score
        try:
            # From bytes, a graph cannot refer to other files.
            self._session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime has a class for each fault
            raise InputError(f"--detect {path}: cannot be loaded as ONNX: {error}") from error
        self._input, *others = self._session.get_inputs()
        if others or len(self._input.shape) != 4 or self._input.shape[1] != 3:
            raise InputError(f"--detect {path}: a YOLO export has one input, of [1, 3, height, width]")
        self._size = [side if isinstance(side, int) else _SIDE for side in self._input.shape[:1:-1]]
        stated = _stated_names(self._session.get_modelmeta().custom_metadata_map.get("names", ""))
        self._names, self._classes = class_names or stated, len(stated)
        if not self._names:
            raise InputError(f"--detect {path}: the file does not name its classes; give --class-names")
        self.labels = list(self._names.values())

    def detect(self, rgb: Image) -> list[Instance]:
        size = np.array(rgb.shape[1::-1])
        scale = float((self._size / size).min())
        (width, height), canvas = (
            np.maximum((size * scale).round().astype(int), 1),
            np.full((*self._size[::-1], 3), _PADDING, np.uint8),
        )
        left, top = (self._size[0] - width) // 2, (self._size[1] - height) // 2
        canvas[top : top + height, left : left + width] = cv2.resize(np.ascontiguousarray(rgb), (width, height))
        pixels = (canvas.transpose(2, 0, 1)[None] / 255).astype(np.float16 if "16" in self._input.type else np.float32)
        output, *rest = (each.astype(np.float32) for each in self._session.run(None, {self._input.name: pixels}))
        prototypes = next((each[0] for each in rest if each.ndim == 4), np.empty((0, 0, 0), np.float32))
        corners, scores, classes, weights = self._objects(output, len(prototypes))
        instances = []
        for box, score, number, weight in zip(corners, scores.tolist(), classes.tolist(), weights, strict=True):
            x0, y0, x1, y1 = ((box - (left, top, left, top)) / scale).clip(0, np.tile(size, 2)).tolist()
            instance = Instance(self._names.get(number, f"class {number}"), (x0, y0, x1, y1), score=min(score, 1))
            if min(x1 - x0, y1 - y0) >= 1:
                instances.append(
                    self._masked(instance, np.tensordot(weight, prototypes, 1), scale, left, top)
                    if len(weight)
                    else instance
                )
        return instances

    def _objects(self, output: Rows, masks: int) -> tuple[Rows, Rows, NDArray[np.intp], Rows]:
        """Corners, scores, classes and mask weights."""
        if output.ndim != 3 or min(output.shape[1:]) < 5 + masks:
            raise InputError(f"--detect {self._path}: its output of {list(output.shape)} is in none of YOLO's layouts")
        is_transposed = output.shape[1] < output.shape[2]
        rows = output[0].T if is_transposed else output[0]
        rows, weights = np.hsplit(rows, [rows.shape[1] - masks])
        if not is_transposed and rows.shape[1] == 6 and (rows[:, 5] == rows[:, 5].round()).all():
            # End to end: corners, a score and a class, with no doubles.
            kept = rows[:, 4] >= self._least_score
            return rows[kept, :4], rows[kept, 4], rows[kept, 5].astype(np.intp), weights[kept]
        if is_transposed and self._classes not in (0, rows.shape[1] - 4):
            raise InputError(
                f"--detect {self._path}: it gives no box and {self._classes} scores; is it for poses or turned boxes?"
            )
        # YOLOv5 and v7 put a score for any object before those of the classes.
        by_class = rows[:, 4:] if is_transposed else rows[:, 5:] * rows[:, 4:5]
        scores, classes = by_class.max(1), by_class.argmax(1)
        starts, sides = rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]
        likely = np.flatnonzero(scores >= self._least_score)
        candidates = (np.hstack((starts, sides))[likely].tolist(), scores[likely].tolist(), classes[likely].tolist())
        kept = likely[np.array(cv2.dnn.NMSBoxesBatched(*candidates, 0, _SAME_OBJECT), np.intp)[:_MOST_OBJECTS]]
        return np.hstack((starts, starts + sides))[kept], scores[kept], classes[kept], weights[kept]

    def _masked(self, instance: Instance, logits: Rows, scale: float, left: int, top: int) -> Instance:
        """`logits` cover the network's whole input."""
        x0, y0, x1, y1 = map(round, instance.box)
        shrink = logits.shape[1] / self._size[0]
        step, origin = scale * shrink, ((np.array((x0, y0)) + 0.5) * scale + (left, top)) * shrink - 0.5
        matrix, flags = np.array([[step, 0, origin[0]], [0, step, origin[1]]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        inside = cv2.warpAffine(
            logits, matrix, (max(x1 - x0, 1), max(y1 - y0, 1)), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return masked_instance(instance.label, inside > 0, instance.score, (x0, y0)) or instance


def _stated_names(text: str) -> dict[int, str]:
    """Ultralytics writes a Python literal."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        names: Any = ast.literal_eval(text)
        return {
            int(number): str(name) for number, name in (names.items() if isinstance(names, dict) else enumerate(names))
        }
    return {}
