"""Dataset readers: one file per format, each giving a list of records."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attr_perception.coco import read_coco
from attr_perception.errors import InputError
from attr_perception.records import Record
from attr_perception.taxonomy import ANY_LABEL, FLAG_VALUES, find_name, fold
from attr_perception.training.readers.bdd100k import read_bdd100k
from attr_perception.training.readers.car import read_car
from attr_perception.training.readers.cub import read_cub
from attr_perception.training.readers.kitti import read_kitti_mots
from attr_perception.training.readers.vaw import read_vaw
from attr_perception.training.readers.visual_genome import read_visual_genome

# A file of these formats is one split.
_FILE_READERS: dict[str, Callable[[Path, Path | None], list[Record]]] = {
    "coco": read_coco,
    "car": read_car,
    "vaw": read_vaw,
    "bdd100k": read_bdd100k,
    "scalabel": read_bdd100k,
}
_SPLIT_READERS: dict[str, Callable[[Path, Path | None, str | None], list[Record]]] = {
    "visual_genome": read_visual_genome,
    "cub": read_cub,
    "kitti": read_kitti_mots,
}
FORMATS = (*_FILE_READERS, *_SPLIT_READERS)


def read_dataset(format: str, path: Path, images: Path | None = None, split: str | None = None) -> list[Record]:
    """`images` is the folder of the images, where it is not the format's usual one."""
    name = find_name(format, FORMATS)
    if name is None:
        raise InputError(f"dataset format '{format}' is not one of {', '.join(FORMATS)}")
    if name in _SPLIT_READERS:
        return _SPLIT_READERS[name](path, images, split)
    if split:
        raise InputError(f"{path}: a {name} file is one split; name the file of the split, and leave out `split`")
    return _FILE_READERS[name](path, images)


def flag_taxonomy(records: Sequence[Record]) -> dict[str, Any]:
    """The taxonomy document of a dataset with positive and negative labels: one category that takes every object."""
    names = {name for record in records for name, values in record.attributes.items() if values[0] in FLAG_VALUES}
    flags = {fold(name): name for name in sorted(names, reverse=True)}
    return {"categories": {"object": {"labels": [ANY_LABEL], "flags": [flags[key] for key in sorted(flags)]}}}
