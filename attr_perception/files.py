"""Reading users' files, and writing ours atomically."""

import json
import os
import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from attr_perception.errors import InputError

MAX_YAML_BYTES = 8 << 20


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that a bare `off`, `yes` or `30` is the value that was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_YAML_BYTES >> 20} MB for a YAML file")
        with path.open("rb") as stream:
            return yaml.load(stream, _TextLoader)
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as YAML: {error}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as JSON: {error}") from error


def require_free(path: Path, overwrite: bool) -> None:
    is_empty_folder = path.is_dir() and not any(path.iterdir())
    if path.exists() and not is_empty_folder and not overwrite:
        raise InputError(f"{path} exists; choose another name or pass --overwrite")


@contextmanager
def atomic_output(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an unused path at which to make a file or a folder; it becomes `path` if the block succeeds.

    Overwriting a folder replaces the entries that were written and keeps all others.
    """
    path = path.resolve()
    require_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft, replaced = Path(folder, "new", path.name), Path(folder, "old")
        draft.parent.mkdir()
        replaced.mkdir()
        yield draft
        if not (draft.is_dir() and path.is_dir()):
            os.replace(draft, path)
            return
        for entry in list(draft.iterdir()):
            if (path / entry.name).is_dir():
                os.replace(path / entry.name, replaced / entry.name)
            os.replace(entry, path / entry.name)
