"""Engines on disk: one folder for each part of a model, TensorRT version and GPU."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from attr_perception.backends.gpu import MAX_BATCH
from attr_perception.errors import InputError, reason
from attr_perception.files import atomic_output, cache_folder, checksum, read_json, write_json
from attr_perception.model.folder import MANIFEST, OBJECTS_GRAPH, SCENE_GRAPH, Part

BUILD_VERSION = 2
"""Raise it when the same graphs would be built into different engines."""
ANY_RTX_GPU = "any RTX GPU"
INDEX = "engines.json"
ENGINE_FILES = {SCENE_GRAPH: "scene.engine", OBJECTS_GRAPH: "objects.engine"}


@dataclass(frozen=True)
class Engines:
    """A part's serialised engines."""

    precision: str
    serialized: dict[str, bytes]
    """By graph."""


class EngineCache:
    """The folder for one part of a model, TensorRT version and GPU."""

    def __init__(self, root: Path | None, part: Part, version: str, gpu: str) -> None:
        default = cache_folder() / "engines"
        root = (root or default).expanduser().absolute()
        self._fingerprint = {
            "graphs": [part.checksum(graph) for graph in ENGINE_FILES],
            "tensorrt": version,
            "gpu": gpu,
            "max_batch": MAX_BATCH,
            "build_version": BUILD_VERSION,
        }
        digest = checksum(json.dumps(self._fingerprint).encode())[:16]
        self.folder = Path(os.path.normpath(root)) / re.sub(r"[^\w.]+", "-", f"{digest} {version} {gpu}")
        # Both as written and with links followed.
        places = {parent.resolve() for path in (self.folder, self.folder.resolve()) for parent in path.parents}
        if part.folder.resolve() in places:
            raise InputError(
                f"{root} lies inside the model's folder. An engine can hold code, so none is loaded from beside a "
                f"{MANIFEST}; choose another folder"
            )

    def read(self) -> Engines | None:
        """None if there are none. Damaged ones are an InputError, and never reach TensorRT."""
        if not self.folder.exists():
            return None
        index = read_json(self.folder / INDEX)
        try:
            serialized = {graph: (self.folder / name).read_bytes() for graph, name in ENGINE_FILES.items()}
            engines = Engines(index["precision"], serialized)
        except (OSError, KeyError, TypeError) as error:
            raise InputError(f"{self.folder} is damaged: {reason(error)}") from error
        if index != self._index(engines):
            raise InputError(f"{self.folder} is damaged: its engines do not match {INDEX}")
        return engines

    def write(self, engines: Engines, overwrite: bool) -> None:
        with atomic_output(self.folder, overwrite, lambda _: (INDEX, *ENGINE_FILES.values())) as draft:
            draft.mkdir()
            for graph, name in ENGINE_FILES.items():
                (draft / name).write_bytes(engines.serialized[graph])
            write_json(draft / INDEX, self._index(engines))

    def _index(self, engines: Engines) -> dict[str, object]:
        checksums = {name: checksum(engines.serialized[graph]) for graph, name in ENGINE_FILES.items()}
        return {**self._fingerprint, "precision": engines.precision, "sha256": checksums}
