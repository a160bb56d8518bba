"""CAR (Metwaly et al., 2021): attributes on Cityscapes' objects. Its taxonomy is config/car.yaml."""

import itertools
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from attr_perception.datasets.parsing import corners, parse_json_list, text_of
from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.files import read_json
from attr_perception.schema import fold
from attr_perception.taxonomy import CONFIG, Category, Taxonomy

CAR_TAXONOMY = CONFIG / "car.yaml"
_UNLABELLED = {"", "unclear", "unknown"}
_SPEED, _SPEED_STEP = fold("Speed Limit Value"), 5


def read_car(path: Path, images: Path | None = None) -> list[Record]:
    """`path` is attributes/<split>.json in Cityscapes' folder, and `images` that folder."""
    root, taxonomy, ids = images or path.resolve().parent.parent, Taxonomy.load(CAR_TAXONOMY), itertools.count(1)
    cityscapes_file = lru_cache(maxsize=8)(read_json)

    def record(entry: Any) -> Record:
        parts = text_of(entry, "unique_id").split("::")
        if len(parts) != 3:
            raise InputError("unique_id must be image::polygons::index")
        image, polygons, index = parts
        points = entry.get("polygon_annotations") or cityscapes_file(root / polygons)["objects"][int(index)]["polygon"]
        pairs = [(point["x"], point["y"]) if isinstance(point, dict) else point for point in points]
        xs, ys = [float(x) for x, _ in pairs], [float(y) for _, y in pairs]
        return Record(
            image=root / image,
            label=text_of(entry, "category"),
            box=corners((min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)),
            segmentation=[[number for pair in zip(xs, ys, strict=True) for number in pair]],
            attributes=_attributes(entry.get("attributes") or {}, taxonomy.category_of(entry["category"])),
            group=image,
            id=next(ids),
        )

    return parse_json_list(path, record)


def _attributes(answers: dict[str, Any], category: Category | None) -> dict[str, tuple[str, ...]]:
    values = {name: value for name, answer in answers.items() if (value := _value(name, answer))}
    folded = {fold(name): fold(value) for name, value in values.items()}
    # Annotators could give any speed to a sign that is no speed limit.
    meaningless = {
        fold(spec.name)
        for spec in (category.attributes.values() if category else ())
        if any(folded.get(fold(other)) != fold(value) for other, value in spec.only_if.items())
    }
    return {name: (value,) for name, value in values.items() if fold(name) not in meaningless}


def _value(name: str, answer: Any) -> str | None:
    if isinstance(answer, list):
        # As in the authors' loader, several answers are unclear.
        answer = answer[0] if len(answer) == 1 else None
    text = "" if answer is None else str(answer).strip()
    if fold(text) in _UNLABELLED:
        return None
    # A speed is a number or a range `A to B`, and falls into bins of 5.
    if fold(name) == _SPEED and (number := re.match(r"\d+", text)):
        return str(int(number[0]) // _SPEED_STEP * _SPEED_STEP)
    return text
