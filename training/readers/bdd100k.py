"""BDD100K (Yu et al., 2020) and other Scalabel files, with labels in the street taxonomy."""

from pathlib import Path

from attr_perception.convert.scalabel import scalabel_frames
from attr_perception.errors import InputError
from attr_perception.records import Record


def read_bdd100k(path: Path, images: Path | None = None) -> list[Record]:
    """`path` is a JSON file, or a folder with one for each video."""
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: has no JSON files")
    return [record for file in files for _, _, records in scalabel_frames(file, images) for record in records]
