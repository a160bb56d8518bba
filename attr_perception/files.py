"""Reading users' files, and writing ours atomically."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from attr_perception.errors import InputError, reason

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
    except OSError as error:
        raise InputError(reason(error)) from error
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{path}: cannot be read as YAML: {line}{error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        cause = reason(error) if isinstance(error, RecursionError) else "it is not text in UTF-8 or UTF-16"
        raise InputError(f"{path}: cannot be read as YAML: {cause}") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(reason(error)) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as JSON: {reason(error)}") from error


def require_free(path: Path, overwrite: bool, inputs: Iterable[Path] = (), is_folder: bool | None = None) -> None:
    """Check an output before the work starts: it is of the right kind, and neither is nor holds an input."""
    if not path.exists():
        return
    if is_folder is not None and path.is_dir() != is_folder:
        raise InputError(f"{path} is a {'file' if is_folder else 'folder'}; choose another name")
    for source in inputs:
        if source.resolve().is_relative_to(path.resolve()) or (source.exists() and source.samefile(path)):
            raise InputError(f"{path} is or holds the input {source}; choose another name for the output")
    if not (overwrite or (path.is_dir() and not any(path.iterdir()))):
        raise InputError(f"{path} exists; choose another name or pass --overwrite")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def stamp_of_files(path: Path) -> list[tuple[str, int, int]]:
    """It changes when the file does, or one directly in the folder."""
    files = sorted(path.absolute().iterdir()) if path.is_dir() else [path.absolute()]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "attr_perception").expanduser()


def write_json(path: Path, document: Any) -> None:
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def require_ours(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    """Refuse to write these files into a folder if that would replace one that is not among `ours`."""
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(f"{folder / name} is not an earlier result of this command; move it, or write elsewhere")


@contextmanager
def atomic_output(
    path: Path, overwrite: bool = False, find_ours: Callable[[Path], Iterable[str]] = lambda folder: ()
) -> Iterator[Path]:
    """Yield an unused path at which to make a file or a folder; it becomes `path` if the block succeeds.

    In a folder, `find_ours` names the files that an earlier run wrote. All of those go, and nothing else does.
    """
    path = path.resolve()
    require_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        require_free(path, overwrite=True, is_folder=draft.is_dir())
        if not (path.is_dir() and any(path.iterdir())):
            os.replace(draft, path)
            return
        written = [file.relative_to(draft).as_posix() for file in draft.rglob("*") if not file.is_dir()]
        # These names come from files, and must not lead out of the folder.
        ours = {name for name in find_ours(path) if (path / name).parent.resolve().is_relative_to(path)}
        require_ours(path, written, ours)
        for parent in {(path / name).parent for name in written}:
            parent.mkdir(parents=True, exist_ok=True)
        for name in written:
            os.replace(draft / name, path / name)
        for name in ours.difference(written):
            (path / name).unlink(missing_ok=True)
