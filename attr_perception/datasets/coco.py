"""COCO files with attributes, as CVAT, FiftyOne, Label Studio and others write them."""

import math
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from pycocotools import mask as coco_mask

from attr_perception.datasets.parsing import corners, id_text
from attr_perception.datasets.records import Record
from attr_perception.errors import InputError, blame
from attr_perception.files import read_json
from attr_perception.objects import Box, turned_box
from attr_perception.schema import find_name, fold

PREDICTED, MODEL_LABELLED = "predicted_attributes", "model_labelled"
_TRACK_KEYS = ("track", "track_id", "instance_id")
# FiftyOne writes attributes as keys of the annotation itself. These keys are none.
_OWN_KEYS = frozenset(
    {"id", "image_id", "category_id", "bbox", "bbox_mode", "segmentation", "area", "iscrowd", "ignore", "score"}
    | {"keypoints", "num_keypoints", "supercategory", "attributes", PREDICTED, MODEL_LABELLED, *_TRACK_KEYS}
)
_SHAPES = ("bbox", "box", "rectangle", "polygon", "mask")


class _Picture(NamedTuple):
    path: Path
    group: str
    size: tuple[int, int] | None


def read_coco(path: Path, images: Path | None = None) -> list[Record]:
    return coco_records(read_json(path), path, images)


def coco_records(document: Any, path: Path, images: Path | None = None) -> list[Record]:
    """One record per annotation, in order. Image names start from `images`, by default the file's folder."""
    sections = ("images", "categories", "annotations")
    if not isinstance(document, dict) or not all(isinstance(document.get(name), list) for name in sections):
        raise InputError(f"{path}: not a COCO file, which has the lists {', '.join(sections)}")
    labels: dict[str, str] = {}
    pictures: dict[str, _Picture] = {}
    locate, records = _Locator(path, images), []
    for position, category in enumerate(document["categories"]):
        with blame(f"{path}: categories[{position}]"):
            if labels.setdefault(id_text(category["id"]), str(category["name"])) != str(category["name"]):
                raise InputError("two categories have the same id")
    for position, image in enumerate(document["images"]):
        with blame(f"{path}: images[{position}]"):
            if (key := id_text(image["id"])) in pictures:
                raise InputError("two images have the same id")
            size = (int(float(image.get("width") or 0)), int(float(image.get("height") or 0)))
            group = str(image.get("group", ""))
            pictures[key] = _Picture(locate(image["file_name"]), group, size if min(size) > 0 else None)
    for position, annotation in enumerate(document["annotations"]):
        with blame(f"{path}: annotations[{position}]"):
            records.append(_record(annotation, position, labels, pictures))
    return records


def picture_paths(document: Any, path: Path, images: Path | None = None) -> list[Path]:
    """Of each image in a document that `coco_records` has accepted."""
    return list(map(_Locator(path, images), (image["file_name"] for image in document["images"])))


def attributes_of(annotation: dict[str, Any]) -> dict[str, Any]:
    """The `attributes` object. Some tools write it as a list of names and values."""
    given = annotation.get("attributes") or {}
    return {entry["name"]: entry["value"] for entry in given} if isinstance(given, list) else dict(given)


def is_crowd(annotation: dict[str, Any]) -> bool:
    """CVAT marks every painted mask as a crowd, and gives every annotation `occluded`."""
    return annotation.get("iscrowd") in (1, "1") and "occluded" not in attributes_of(annotation)


class _Locator:
    """Finds a picture where its name says, or else where a labelling tool's export has it."""

    def __init__(self, path: Path, images: Path | None) -> None:
        here, subset = path.parent, path.stem.partition("_")[2]
        exported = (here / "images", here / "data", here / ".." / "images" / subset, here / ".." / "images")
        self._root = images or here
        self._others = (
            [images] if images else list(filter(Path.is_dir, (*exported, here / ".." / (subset or "images"))))
        )
        self._names: dict[Path, str] = {}

    def __call__(self, file_name: str) -> Path:
        name = file_name.replace("\\", "/")
        if (self._root / name).exists():
            return self._root / name
        # Label Studio writes the picture's address on its server, and exports the file itself to images/.
        for candidate in (name, PurePosixPath(unquote(name)).name):
            found = [folder / candidate for folder in self._others if (folder / candidate).is_file()]
            if found and self._names.setdefault(found[0], name) != name:
                raise InputError(f"'{name}' and '{self._names[found[0]]}' are missing, and {found[0]} may be either")
            if found:
                return found[0]
        return self._root / name


def _record(annotation: Any, position: int, labels: dict[str, str], pictures: dict[str, _Picture]) -> Record:
    for key, known in (("image_id", pictures), ("category_id", labels)):
        if id_text(annotation[key]) not in known:
            raise InputError(f"{key} {annotation[key]} is not listed in the file")
    picture, given = pictures[id_text(annotation["image_id"])], attributes_of(annotation)
    beside = {name: value for name, value in annotation.items() if _is_attribute(name, value, given)}
    attributes = {name: values for name, value in (beside | given).items() if (values := _values(value))}
    guesses = tuple(_unchanged_guesses(annotation, attributes))
    segmentation = annotation.get("segmentation") or None
    if isinstance(segmentation, list) and not isinstance(segmentation[0], list):
        segmentation = [segmentation]
    tracks = (source[key] for source in (annotation, given) for key in _TRACK_KEYS if key in source)
    track, number = next(tracks, None), id_text(annotation.get("id"))
    return Record(
        image=picture.path,
        label=labels[id_text(annotation["category_id"])],
        box=_box(annotation.get("bbox"), segmentation, (beside | given).get("rotation")),
        segmentation=segmentation,
        attributes={name: values for name, values in attributes.items() if name not in guesses},
        soft_labels={
            name: {value: float(probability) for value, probability in probabilities.items()}
            for name, probabilities in (annotation.get(MODEL_LABELLED) or {}).items()
        },
        group=picture.group,
        id=int(number) if number.isdecimal() else position + 1,
        track="" if track in (None, -1) else str(track),
        image_size=picture.size,
        guesses=guesses,
    )


def _is_attribute(name: str, value: Any, given: dict[str, Any]) -> bool:
    return not (name in _OWN_KEYS or isinstance(value, dict) or value in _SHAPES or find_name(name, given))


def _unchanged_guesses(annotation: dict[str, Any], attributes: dict[str, tuple[str, ...]]) -> Iterable[str]:
    for name, earlier in (annotation.get(PREDICTED) or {}).items():
        key = find_name(name, attributes)
        if key and earlier.get("applied") and list(map(fold, attributes[key])) == [fold(str(earlier.get("value")))]:
            yield key


def _box(bbox: Any, segmentation: Any, rotation: Any) -> Box:
    """Empty for an annotation with no region, such as a tag."""
    if not bbox and isinstance(segmentation, list):
        points = np.concatenate([np.array(polygon, float).reshape(-1, 2) for polygon in segmentation])
        bbox = [*points.min(0), *np.ptp(points, axis=0)]
    elif not bbox and segmentation:
        is_packed = not isinstance(segmentation["counts"], list)
        packed = segmentation if is_packed else coco_mask.frPyObjects(segmentation, *segmentation["size"])
        bbox = coco_mask.toBbox(packed).tolist()
    x0, y0, x1, y1 = corners(bbox or (0, 0, 0, 0))
    # CVAT exports a turned box as it was before turning, with the angle in degrees.
    if isinstance(rotation, int | float) and rotation % 180 and not segmentation:
        return turned_box((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0, math.radians(rotation))
    return x0, y0, x1, y1


def _values(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(text for item in value for text in _values(item))
    if isinstance(value, bool):
        return ("yes" if value else "no",)
    text = f"{value:g}" if isinstance(value, float) else str(value).strip()
    # CVAT writes __undefined__ where nothing was chosen.
    return () if value is None or text in ("", "__undefined__") else (text,)
