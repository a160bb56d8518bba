"""COCO files with an `attributes` object on each annotation, as CVAT exports them."""

import math
from pathlib import Path
from typing import Any

from attr_perception.errors import InputError
from attr_perception.files import read_json
from attr_perception.records import Record


def read_coco(path: Path, images: Path | None = None) -> list[Record]:
    return coco_records(read_json(path), path, images)


def coco_records(document: Any, path: Path, images: Path | None = None) -> list[Record]:
    """One record per annotation, in order. Image names start from `images`, by default the file's folder."""
    place = "top level"
    try:
        labels = {str(category["id"]): str(category["name"]) for category in document["categories"]}
        root = images or path.parent
        frames = {
            str(image["id"]): (root / image["file_name"].replace("\\", "/"), str(image.get("group", "")))
            for image in document["images"]
        }
        if len(frames) < len(document["images"]):
            raise ValueError("two images have the same id")
        records = []
        for position, annotation in enumerate(document["annotations"]):
            place = f"annotations[{position}]"
            records.append(_record(annotation, position, labels, frames))
    except KeyError as error:
        raise InputError(f"{path}: {place}: {error} is missing") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: {place}: {error}") from error
    return records


def _record(annotation: Any, position: int, labels: dict[str, str], frames: dict[str, tuple[Path, str]]) -> Record:
    for key, known in (("image_id", frames), ("category_id", labels)):
        if str(annotation[key]) not in known:
            raise ValueError(f"{key} {annotation[key]} is not listed in the file")
    numbers = [float(number) for number in annotation["bbox"]]
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise ValueError("bbox must be four numbers: x, y, width, height")
    x, y, width, height = numbers
    image, group = frames[str(annotation["image_id"])]
    attributes = {name: _values(value) for name, value in (annotation.get("attributes") or {}).items()}
    return Record(
        image=image,
        label=labels[str(annotation["category_id"])],
        box=(x, y, x + width, y + height),
        segmentation=annotation.get("segmentation") or None,
        attributes={name: values for name, values in attributes.items() if values},
        soft_labels={
            name: {value: float(probability) for value, probability in probabilities.items()}
            for name, probabilities in (annotation.get("model_labelled") or {}).items()
        },
        group=group,
        id=int(annotation.get("id", position + 1)),
    )


def _values(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(text for item in value for text in _values(item))
    if isinstance(value, bool):
        return ("yes" if value else "no",)
    text = f"{value:g}" if isinstance(value, float) else str(value).strip()
    # CVAT writes __undefined__ where nothing was chosen.
    return () if value is None or text in ("", "__undefined__") else (text,)
