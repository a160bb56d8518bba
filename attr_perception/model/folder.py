"""The model folder: graphs, weights, taxonomy, preprocessing and calibration, described by model.json."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from attr_perception.errors import InputError
from attr_perception.files import checksum, read_json, write_json
from attr_perception.model.crops import Preprocessing
from attr_perception.model.heads import Calibration, Head
from attr_perception.schema import parse
from attr_perception.taxonomy import Taxonomy

FORMAT_VERSION = 1
SHIPPED_MODELS = Path(__file__).parent.parent / "models"
DEFAULT_MODEL = "glidenet"
MANIFEST, TAXONOMY, WEIGHTS = "model.json", "taxonomy.yaml", "weights.safetensors"
SCENE_GRAPH, OBJECTS_GRAPH = "scene.onnx", "objects.onnx"
CONTENTS = (TAXONOMY, WEIGHTS, SCENE_GRAPH, OBJECTS_GRAPH)


LOGITS = "logits"
INT8_GRAPH = "objects.int8.onnx"
"""An optional faster copy of the objects graph. A model has it if its manifest has a checksum for it."""
# A tensor kept in another file has the key "location", after a length that ends in one of these two bytes.
# Finding it this way spares the node the onnx package and the half second that its import takes.
_EXTERNAL_DATA_KEYS = (b"\x08location", b"\x00location")

Calibrations = Mapping[str, Mapping[str, Calibration]]
"""By category and attribute."""


@dataclass(frozen=True)
class _Manifest:
    format_version: int
    licence: str
    network: dict[str, Any]
    preprocessing: Preprocessing
    calibration: Calibrations
    sha256: dict[str, str]


@dataclass(frozen=True, eq=False)
class Model:
    """What a model folder says of itself. Its graphs and weights are checked when they are read."""

    folder: Path
    network: Mapping[str, Any]
    """The configuration that attr_perception.networks.building builds from."""
    taxonomy: Taxonomy
    preprocessing: Preprocessing
    heads: Mapping[str, Mapping[str, Head]]
    """By category and attribute, in the taxonomy's order. Every category has an entry."""
    licence: str
    sha256: Mapping[str, str]

    @classmethod
    def load(cls, model: str | Path = DEFAULT_MODEL) -> "Model":
        """`model` is the name of a shipped model (`glidenet`, `vadn`) or a folder."""
        shipped = sorted(path.name for path in SHIPPED_MODELS.glob("*"))
        folder = SHIPPED_MODELS / model if model in shipped else Path(model).expanduser()
        if not (folder / MANIFEST).is_file():
            raise InputError(f"model '{model}' is not a folder with {MANIFEST}, nor one of {', '.join(shipped)}")
        manifest = _read_manifest(folder)
        for name in (TAXONOMY, WEIGHTS):
            _checked(folder / name, manifest.sha256)
        taxonomy = Taxonomy.load(folder / TAXONOMY)
        heads: dict[str, dict[str, Head]] = {name: {} for name in taxonomy.categories}
        for category, spec in taxonomy.attributes():
            if calibration := manifest.calibration.get(category.name, {}).get(spec.name):
                heads[category.name][spec.name] = Head(spec, calibration)
        return cls(folder, manifest.network, taxonomy, manifest.preprocessing, heads, manifest.licence, manifest.sha256)

    @cached_property
    def coloured_categories(self) -> set[str]:
        """Those with an attribute that needs colour."""
        return {name for name, heads in self.heads.items() if any(head.spec.needs_colour for head in heads.values())}

    def read(self, name: str) -> bytes:
        content = _checked(self.folder / name, self.sha256)
        if name.endswith(".onnx") and any(key in content for key in _EXTERNAL_DATA_KEYS):
            raise InputError(f"{self.folder / name} refers to data in another file; a graph must hold its own weights")
        return content


def write_manifest(
    folder: Path, network: Mapping[str, Any], preprocessing: Preprocessing, calibration: Calibrations, licence: str
) -> None:
    """Complete a folder that holds CONTENTS."""
    checksums = {name: _checksum(name, (folder / name).read_bytes()) for name in CONTENTS}
    manifest = _Manifest(FORMAT_VERSION, licence, dict(network), preprocessing, calibration, checksums)
    write_json(folder / MANIFEST, asdict(manifest))


def list_file(folder: Path, name: str) -> None:
    """Makes an optional file part of a model that is being written."""
    manifest = _read_manifest(folder)
    manifest.sha256[name] = _checksum(name, (folder / name).read_bytes())
    write_json(folder / MANIFEST, asdict(manifest))


def files_of_model(folder: Path) -> list[str]:
    """Those that its manifest lists; none if the folder holds no model."""
    try:
        return [MANIFEST, *_read_manifest(folder).sha256]
    except InputError:
        return []


def _read_manifest(folder: Path) -> _Manifest:
    document = read_json(folder / MANIFEST)
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has model format {version}, and this release reads up to {FORMAT_VERSION}; upgrade it"
        )
    return parse(_Manifest, document, f"{folder / MANIFEST} is damaged")


def _checked(path: Path, checksums: Mapping[str, str]) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} is missing")
    content = path.read_bytes()
    if _checksum(path.name, content) != checksums.get(path.name):
        raise InputError(f"{path} is damaged: it does not match its checksum in {MANIFEST}")
    return content


def _checksum(name: str, content: bytes) -> str:
    # Git on Windows and editors change line endings without changing the meaning.
    return checksum(content.replace(b"\r\n", b"\n") if name == TAXONOMY else content)
