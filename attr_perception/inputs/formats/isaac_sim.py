"""Isaac Sim's instance segmentation: a pixel is an id, and a topic of JSON text names the ids."""

import json
import re
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import MALFORMED, InputError
from attr_perception.inputs import regions
from attr_perception.inputs.formats.interface import Segmentation, SegmentationFormat, single_channel_ids
from attr_perception.objects import Instance
from attr_perception.schema import fold
from attr_perception.stamps import NS, header_ns
from attr_perception.taxonomy import street_taxonomy

_SAME_FRAME_NS = 1_000_000
_NO_OBJECT = ("background", "unlabelled", "unlabeled", "invalid")


class IsaacSim(SegmentationFormat):
    """Ids that a second topic names."""

    labels_type = "std_msgs/msg/String"

    def __init__(self, class_names: Mapping[int, str]) -> None:
        super().__init__(class_names)
        self._labels: deque[tuple[int | None, dict[int, str]]] = deque(maxlen=64)
        self._previous_ns: int | None = None

    def add_labels(self, message: Any) -> None:
        try:
            entries = json.loads(message.data)
            time = entries.pop("time_stamp", None)
            stamp_ns = None if time is None else int(time["sec"]) * NS + int(time["nanosec"])
            self._labels.append((stamp_ns, {int(key): _name(entry) for key, entry in entries.items()}))
        except MALFORMED as error:
            raise InputError(f"the labels are not Isaac Sim's JSON of ids and names: '{message.data:.60}'") from error

    def awaits_labels(self, stamp_ns: int) -> bool:
        """Ids can change their meaning between frames, so labels that come with every frame are waited for."""
        previous_ns, self._previous_ns = self._previous_ns, stamp_ns
        if not self._labels:
            return not self.class_names
        comes_with_frames = previous_ns is not None and self._labels_at(previous_ns) is not None
        return comes_with_frames and self._labels_at(stamp_ns) is None

    def read(self, message: Any) -> Segmentation:
        ids = single_channel_ids(message)
        if not (self._labels or self.class_names):
            raise InputError("no message on the label topic has named the ids; publish it, or set class_names")
        newest = self._labels[-1][1] if self._labels else {}
        names = {**(self._labels_at(header_ns(message)) or newest), **self.class_names}
        # By object: its label, and the id and box of each of its parts.
        objects: dict[str | int, tuple[str, list[int], list[regions.PixelBox]]] = {}
        for value, box in regions.find_regions(ids).items():
            name = names.get(value, "unnamed id" if value > 1 else "background")
            label, prim = self._object_of(name) if name.startswith("/") else (self._class_of(name), "")
            if fold(label) not in _NO_OBJECT:
                _, values, boxes = objects.setdefault(prim or value, (label, [], []))
                values.append(value)
                boxes.append(box)
        return Segmentation([_joined(ids, *parts) for parts in objects.values()], (ids.shape[1], ids.shape[0]))

    def _is_known(self, label: str) -> bool:
        return (self.taxonomy or street_taxonomy()).category_of(label) is not None

    def _class_of(self, name: str) -> str:
        """A prim with several classes has them all, with commas between."""
        return next(filter(self._is_known, name.split(",")), name)

    def _object_of(self, path: str) -> tuple[str, str]:
        """The label and the prim of the object that a prim is part of: /World/Car_03/Body belongs to a car."""
        parts = path.split("/")
        labels = [re.sub("(?<=[a-z])(?=[A-Z])", " ", part.rstrip("0123456789_")) for part in parts]
        depth = next((at for at in range(len(parts) - 1, 0, -1) if self._is_known(labels[at])), len(parts) - 1)
        return labels[depth], "/".join(parts[: depth + 1])

    def _labels_at(self, stamp_ns: int) -> dict[int, str] | None:
        for labels_ns, names in reversed(self._labels):
            if labels_ns is not None and abs(labels_ns - stamp_ns) <= _SAME_FRAME_NS:
                return names
        return None


def _name(entry: Any) -> str:
    return str(entry.get("class", "unlabelled") if isinstance(entry, dict) else entry)


def _joined(ids: NDArray[Any], label: str, values: list[int], boxes: list[regions.PixelBox]) -> Instance:
    x0, y0, x1, y1 = box = (*np.min(boxes, 0)[:2].tolist(), *np.max(boxes, 0)[2:].tolist())
    return Instance(label, box, np.isin(ids[y0:y1, x0:x1], values), values[0], str(values[0]))
