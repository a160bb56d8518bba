"""CUB-200-2011 (Wah et al., 2011): one bird an image, with 312 attributes that are each present or not."""

from collections.abc import Callable
from pathlib import Path

from attr_perception.datasets.parsing import NEGATIVE, POSITIVE, Parsed, corners, named_split, parse_each
from attr_perception.datasets.records import Record
from attr_perception.errors import InputError


def read_cub(path: Path, images: Path | None = None, split: str | None = None) -> list[Record]:
    """`path` is the folder CUB_200_2011."""
    root, split = images or path / "images", named_split(split)
    names = dict(_rows(_attribute_list(path), lambda key, *name: (key, " ".join(name))))
    boxes = dict(_rows(path / "bounding_boxes.txt", lambda key, *box: (key, corners(box))))
    is_training = dict(_rows(path / "train_test_split.txt", lambda key, flag: (key, bool(int(flag)))))

    def bird(key: str, *name: str) -> tuple[str, Record, bool]:
        record = Record(root / " ".join(name), "bird", boxes[key], group=key, id=int(key))
        return key, record, split is None or is_training[key] == (split == "train")

    birds = _rows(path / "images.txt", bird)
    records = {key: record for key, record, _ in birds}

    def label(key: str, attribute: str, present: str, *_: str) -> None:
        records[key].attributes[names[attribute]] = POSITIVE if int(present) else NEGATIVE

    _rows(path / "attributes" / "image_attribute_labels.txt", label)
    return [record for _, record, is_chosen in birds if is_chosen]


def _attribute_list(path: Path) -> Path:
    """The archive unpacks it beside the dataset's folder, and people move it inside."""
    places = [folder / "attributes.txt" for folder in (path, path / "attributes", path.resolve().parent)]
    return next((place for place in places if place.is_file()), places[0])


def _rows(path: Path, parse: Callable[..., Parsed]) -> list[Parsed]:
    def row(line: str) -> Parsed | None:
        try:
            return parse(*fields) if (fields := line.split()) else None
        except TypeError as error:
            raise InputError(f"{line.strip()[:80]!r} has the wrong number of columns") from error

    try:
        with path.open(encoding="utf-8-sig") as lines:
            return [parsed for parsed in parse_each(path, "line", lines, row) if parsed is not None]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
