"""The dataset formats by name."""

from collections.abc import Callable
from pathlib import Path

from attr_perception.datasets.car import read_car
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.cub import read_cub
from attr_perception.datasets.kitti import read_kitti_mots
from attr_perception.datasets.records import Record
from attr_perception.datasets.scalabel import read_bdd100k
from attr_perception.datasets.vaw import read_vaw
from attr_perception.datasets.visual_genome import read_visual_genome
from attr_perception.errors import InputError
from attr_perception.schema import one_of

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
    name = one_of(format, FORMATS, "dataset format")
    if name in _SPLIT_READERS:
        return _SPLIT_READERS[name](path, images, split)
    if split:
        raise InputError(f"{path}: a {name} file is one split; name the file of the split, and leave out `split`")
    return _FILE_READERS[name](path, images)
