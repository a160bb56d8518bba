"""KITTI MOTS (Voigtlaender et al., 2019) with KITTI's label_02 files, in the street taxonomy."""

from pathlib import Path

from attr_perception.convert.kitti import kitti_sequences, read_kitti
from attr_perception.errors import InputError
from attr_perception.records import Record


def read_kitti_mots(path: Path, images: Path | None = None, split: str | None = None) -> list[Record]:
    """`path` holds instances_txt. `split` lists sequences, as `0000,0001`; by default all that have images."""
    if images:
        raise InputError(f"{path}: KITTI's images are read from its own image_02 folder; leave out `images`")
    present = kitti_sequences(path)
    if not present:
        raise InputError(f"{path}: has no sequence with both instances_txt/<name>.txt and training/image_02/<name>")
    chosen = dict.fromkeys(name.zfill(4) for name in split.replace(",", " ").split()) if split else present
    if unknown := [name for name in chosen if name not in present]:
        raise InputError(f"{path}: has no sequence '{unknown[0]}' with images; it has {', '.join(present)}")
    return [record for name in chosen for frame in read_kitti(path, name) for record in frame.records]
