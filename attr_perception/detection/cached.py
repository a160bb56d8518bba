"""A detector whose results are kept on disk, and which is loaded only when a picture is new."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from pycocotools import mask as coco_mask

from attr_perception.errors import InputError
from attr_perception.files import cache_folder, stamp_of_files
from attr_perception.objects import Image, Instance
from attr_perception.taxonomy import Taxonomy

DEFAULT_DETECTOR, LEAST_SCORE = "facebook/detr-resnet-50", 0.3


class Detector(Protocol):
    """What finds objects in a picture."""

    labels: list[str]

    def detect(self, rgb: Image) -> list[Instance]: ...


class CachedDetector:
    """`name` is a Hugging Face model's name or folder, or an ONNX file. Results are found again by the pixels."""

    def __init__(self, name: str, class_names: Mapping[int, str]) -> None:
        self._path, self._name, self._class_names = Path(name).expanduser(), name, class_names
        self._is_onnx = self._path.suffix.lower() == ".onnx"
        if self._path.suffix.lower() in (".pt", ".pth", ".engine"):
            raise InputError(f"--detect {name}: export it as ONNX first; a checkpoint could run code when it is loaded")
        if self._is_onnx and not self._path.is_file():
            raise InputError(f"--detect {name}: no such file")
        if class_names and not self._is_onnx:
            raise InputError("--class-names has no effect on a Hugging Face detector")
        self.identity = json.dumps(
            [stamp_of_files(self._path) if self._path.exists() else name, class_names, LEAST_SCORE]
        )

    def cannot_find(self, taxonomy: Taxonomy) -> list[str]:
        """For each category that it has no class for, or only one for a kind of it, a remark."""
        labels = self._kept(b"labels", lambda: self._detector.labels)
        remarks = []
        for category in taxonomy.categories.values():
            own = [label for label in labels if taxonomy.category_of(label) is category]
            if not own:
                remarks.append(category.name)
            elif len(own) == 1 and category.labels == (own[0].lower(),):
                remarks.append(f"{category.name} other than {own[0]}")
        return remarks

    def detect(self, rgb: Image) -> list[Instance]:
        pixels = np.ascontiguousarray(rgb)
        key = hashlib.sha256(pixels.data).digest() + repr(pixels.shape).encode()
        entries = self._kept(key, lambda: list(map(_entry, self._detector.detect(pixels))))
        return [
            Instance(label, tuple(box), mask and coco_mask.decode(mask).astype(bool, "C"), number, None, score)
            for number, (label, box, mask, score) in enumerate(entries)
        ]

    @cached_property
    def _detector(self) -> Detector:
        if self._is_onnx:
            from attr_perception.detection.yolo import YoloDetector

            return YoloDetector(self._path, LEAST_SCORE, self._class_names)
        from attr_perception.detection.hugging_face import HuggingFaceDetector

        return HuggingFaceDetector(str(self._path) if self._path.exists() else self._name, LEAST_SCORE)

    def _kept(self, key: bytes, make: Callable[[], Any]) -> Any:
        key, path = hashlib.sha256(self.identity.encode() + key).digest(), cache_folder() / "detections.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as cache:
                cache.execute("create table if not exists results (key blob primary key, json text)")
                (text,) = cache.execute("select json from results where key=?", [key]).fetchone() or [None]
                if text is None:
                    cache.execute("insert or ignore into results values (?, ?)", [key, text := json.dumps(make())])
        except sqlite3.Error as error:
            raise InputError(f"{path}: the cache cannot be used, and may be deleted: {error}") from error
        return json.loads(text)


def _entry(instance: Instance) -> list[Any]:
    encoded = None if instance.mask is None else coco_mask.encode(np.asfortranarray(instance.mask))
    mask = encoded and {"size": encoded["size"], "counts": encoded["counts"].decode()}
    return [instance.label, instance.box, mask, instance.score]
