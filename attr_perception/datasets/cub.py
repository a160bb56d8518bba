"""CUB-200-2011 (Wah et al., 2011): one bird an image, with 312 attributes that are each present or not."""

from pathlib import Path

from attr_perception.datasets.parsing import NEGATIVE, POSITIVE, corners, named_split, parse_table
from attr_perception.datasets.records import Record


def read_cub(path: Path, images: Path | None = None, split: str | None = None) -> list[Record]:
    """`path` is the folder CUB_200_2011."""
    root, split = images or path / "images", named_split(split)
    names = dict(parse_table(_attribute_list(path), lambda key, *name: (key, " ".join(name))))
    boxes = dict(parse_table(path / "bounding_boxes.txt", lambda key, *box: (key, corners(box))))
    is_training = dict(parse_table(path / "train_test_split.txt", lambda key, flag: (key, bool(int(flag)))))

    def bird(key: str, *name: str) -> tuple[str, Record, bool]:
        record = Record(root / " ".join(name), "bird", boxes[key], group=key, id=int(key))
        return key, record, split is None or is_training[key] == (split == "train")

    birds = parse_table(path / "images.txt", bird)
    records = {key: record for key, record, _ in birds}

    def label(key: str, attribute: str, present: str, *_: str) -> None:
        records[key].attributes[names[attribute]] = POSITIVE if int(present) else NEGATIVE

    parse_table(path / "attributes" / "image_attribute_labels.txt", label)
    return [record for _, record, is_chosen in birds if is_chosen]


def _attribute_list(path: Path) -> Path:
    """The archive unpacks it beside the dataset's folder, and people move it inside."""
    places = [folder / "attributes.txt" for folder in (path, path / "attributes", path.resolve().parent)]
    return next((place for place in places if place.is_file()), places[0])
