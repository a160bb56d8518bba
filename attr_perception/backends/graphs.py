"""A model's ONNX graphs as bytes, and batches cut to the size that a runtime takes."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from attr_perception.backends.model import CONTENTS, MANIFEST, Model
from attr_perception.crops import Inputs
from attr_perception.errors import InputError
from attr_perception.files import read_json

LOGITS = "logits"
INT8_GRAPH = "objects.int8.onnx"
"""An optional faster copy of the objects graph. A model has it if its manifest has a checksum for it."""
# A tensor kept in another file has the key "location", after a length that ends in one of these two bytes.
# Finding it this way spares the node the onnx package and the half second that its import takes.
_EXTERNAL_DATA_KEYS = (b"\x08location", b"\x00location")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_file(model: Model, name: str) -> bytes:
    path = model.folder / name
    content = path.read_bytes() if path.is_file() else b""
    if name not in CONTENTS and checksum(content) != model.sha256[name]:
        raise InputError(f"{path} is missing or damaged: it does not match its checksum in {MANIFEST}")
    return content


def add_file(folder: Path, name: str, content: bytes) -> None:
    """Adds an optional file to a model that is being written."""
    (folder / name).write_bytes(content)
    manifest = read_json(folder / MANIFEST)
    manifest["sha256"][name] = checksum(content)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_graph(model: Model, name: str) -> bytes:
    content, path = read_file(model, name), model.folder / name
    if any(key in content for key in _EXTERNAL_DATA_KEYS):
        raise InputError(f"{path} refers to data in another file; a graph must hold its own weights")
    return content


def chunks(inputs: Inputs, size: int) -> Iterator[tuple[slice, Inputs]]:
    """The rows of each chunk, and its share of every array."""
    count = len(inputs["category"])
    for start in range(0, count, size):
        rows = slice(start, min(start + size, count))
        yield rows, {name: array[rows] for name, array in inputs.items()}
