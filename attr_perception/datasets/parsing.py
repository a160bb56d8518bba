"""What the readers share."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from attr_perception.errors import MALFORMED, InputError, reason
from attr_perception.files import read_json
from attr_perception.objects import Box
from attr_perception.schema import one_of
from attr_perception.taxonomy import FLAG_VALUES

POSITIVE: tuple[str, ...] = FLAG_VALUES[:1]
NEGATIVE: tuple[str, ...] = FLAG_VALUES[1:]
GENOME_FOLDERS = ("", "images", "VG_100K", "VG_100K_2")

Entry = TypeVar("Entry")
Parsed = TypeVar("Parsed")


def _parse_each(path: Path, unit: str, entries: Iterable[Entry], parse: Callable[[Entry], Parsed]) -> list[Parsed]:
    """An entry that cannot be parsed is an error that gives the file and its number, from 1."""
    parsed: list[Parsed] = []
    try:
        for entry in entries:
            parsed.append(parse(entry))
    except MALFORMED as error:
        raise InputError(f"{path}: {unit} {len(parsed) + 1}: {reason(error)}") from error
    return parsed


def parse_json_list(path: Path, parse: Callable[[Any], Parsed]) -> list[Parsed]:
    document = read_json(path)
    if not isinstance(document, list):
        raise InputError(f"{path}: expected a list at the top level; is it in another format?")
    return _parse_each(path, "entry", document, parse)


def parse_table(path: Path, parse: Callable[..., Parsed]) -> list[Parsed]:
    """A text file whose columns are separated by spaces. `parse` gets those of each line as its arguments."""

    def row(line: str) -> Parsed | None:
        try:
            return parse(*columns) if (columns := line.split()) else None
        except TypeError as error:
            raise InputError(f"{line.strip()[:80]!r} has the wrong number of columns") from error

    try:
        with path.open(encoding="utf-8-sig") as lines:
            return [parsed for parsed in _parse_each(path, "line", lines, row) if parsed is not None]
    except OSError as error:
        raise InputError(reason(error)) from error


def corners(sized: Sequence[Any]) -> Box:
    numbers = [math.nan if number is None else float(number) for number in sized]
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise InputError("bbox must be four numbers: x, y, width, height")
    x, y, width, height = numbers
    return x, y, x + width, y + height


def text_of(entry: Any, key: str) -> str:
    if not isinstance(entry[key], str):
        raise InputError(f"'{key}' must be text")
    return str(entry[key]).strip()


def id_text(number: Any) -> str:
    """Ids come as text, as a whole number, or after a spreadsheet as 12.0."""
    return str(number).strip().removesuffix(".0")


def names(entry: Any) -> list[str]:
    """A list of names; one bare name is a list of one."""
    return [name.strip() for name in ([entry] if isinstance(entry, str) else entry or []) if name.strip()]


def named_split(split: str | None) -> str | None:
    return one_of(split, ("train", "test"), "split") if split else None


def genome_images(root: Path) -> Callable[[str], Path]:
    """Finds an image by its id. Visual Genome's two archives unpack to two folders."""
    found = {image.stem: image for folder in GENOME_FOLDERS for image in (root / folder).glob("*.jpg")}
    return lambda name: found.get(name) or root / f"{name}.jpg"
