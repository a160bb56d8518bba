"""The model folder: graphs, weights, taxonomy, preprocessing and calibration, described by model.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import StringConstraints

from attr_perception.errors import InputError, blame
from attr_perception.files import checksum, read_json, write_json
from attr_perception.model.crops import Preprocessing
from attr_perception.model.heads import Calibration, Head
from attr_perception.schema import parse
from attr_perception.taxonomy import Taxonomy

FORMAT_VERSION = 2
SHIPPED_MODELS = Path(__file__).parent.parent / "models"
DEFAULT_MODEL = "glidenet"
MANIFEST, TAXONOMY, WEIGHTS = "model.json", "taxonomy.yaml", "weights.safetensors"
SCENE_GRAPH, OBJECTS_GRAPH = "scene.onnx", "objects.onnx"
PART_FILES = (WEIGHTS, SCENE_GRAPH, OBJECTS_GRAPH)
PartName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
LOGITS = "logits"
INT8_GRAPH = "objects.int8.onnx"
"""An optional faster copy of the objects graph. A model has it if its manifest has a checksum for it."""
# A tensor kept in another file has the key "location", after a length that ends in one of these two bytes.
# Finding it this way spares the node the onnx package and the half second that its import takes.
_EXTERNAL_DATA_KEYS = (b"\x08location", b"\x00location")

Calibrations = Mapping[str, Mapping[str, Calibration]]
"""By category and attribute."""
Heads = Mapping[str, Mapping[str, Head]]
"""By category and attribute, in the taxonomy's order."""


@dataclass(frozen=True)
class PartEntry:
    """A part as the manifest describes it."""

    name: PartName | Literal[""]
    """Its files' names begin with this. Empty for the only part of a model."""
    categories: tuple[str, ...]
    network: dict[str, Any]
    """The configuration that attr_perception.networks.building builds from."""
    preprocessing: Preprocessing


@dataclass(frozen=True)
class _Manifest:
    format_version: int
    licence: str
    parts: tuple[PartEntry, ...]
    calibration: Calibrations
    sha256: dict[str, str]


@dataclass(frozen=True, eq=False)
class Part:
    """One network of a model, which answers for some of its categories. Its files are checked when they are read."""

    name: str
    folder: Path
    network: Mapping[str, Any]
    preprocessing: Preprocessing
    taxonomy: Taxonomy
    """The whole model's, which lays out the logits."""
    heads: Heads
    """Of its own categories."""
    sha256: Mapping[str, str]
    """The whole model's."""

    @property
    def reads_scene(self) -> bool:
        """False for a GlideNet without a global extractor, to which any camera's scene is the same."""
        return self.network.get("scene", True) is not None

    def path(self, file: str) -> Path:
        return self.folder / part_file(self.name, file)

    def checksum(self, file: str) -> str | None:
        """None if the part has no such file."""
        return self.sha256.get(self.path(file).name)

    def read(self, file: str) -> bytes:
        content = _checked(self.path(file), self.sha256)
        if file.endswith(".onnx") and any(key in content for key in _EXTERNAL_DATA_KEYS):
            raise InputError(f"{self.path(file)} refers to data in another file; a graph must hold its own weights")
        return content


@dataclass(frozen=True, eq=False)
class Model:
    """What a model folder says of itself."""

    folder: Path
    taxonomy: Taxonomy
    parts: tuple[Part, ...]
    heads: Heads
    """Every category has an entry."""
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
        for name in (TAXONOMY, *(part_file(entry.name, WEIGHTS) for entry in manifest.parts)):
            _checked(folder / name, manifest.sha256)
        taxonomy = Taxonomy.load(folder / TAXONOMY)
        heads: dict[str, dict[str, Head]] = {name: {} for name in taxonomy.categories}
        for category, spec in taxonomy.attributes():
            if calibration := manifest.calibration.get(category.name, {}).get(spec.name):
                heads[category.name][spec.name] = Head(spec, calibration)
        heads = {name: {} if all(head.spec.gate for head in own.values()) else own for name, own in heads.items()}
        parts = tuple(
            Part(entry.name, folder, entry.network, entry.preprocessing, taxonomy, own, manifest.sha256)
            for entry in manifest.parts
            for own in [{name: each for name, each in heads.items() if name in entry.categories}]
            if any(own.values())
        )
        if not parts or any(sum(name in part.heads for part in parts) != 1 for name in heads if heads[name]):
            raise InputError(f"{folder / MANIFEST} is damaged: each calibrated category must be in one part")
        return cls(folder, taxonomy, parts, heads, manifest.licence, manifest.sha256)

    @cached_property
    def part_of(self) -> dict[str, Part]:
        """By category."""
        return {name: part for part in self.parts for name in part.heads}

    @cached_property
    def coloured_categories(self) -> set[str]:
        """Those with an attribute that needs colour."""
        return {name for name, heads in self.heads.items() if any(head.spec.needs_colour for head in heads.values())}


def part_file(part: str, file: str) -> str:
    return f"{part}.{file}" if part else file


def write_manifest(folder: Path, parts: Sequence[PartEntry], calibration: Calibrations, licence: str) -> None:
    """Complete a folder that holds the taxonomy and each part's PART_FILES."""
    names = [TAXONOMY, *(part_file(part.name, file) for part in parts for file in PART_FILES)]
    checksums = {name: _checksum(name, (folder / name).read_bytes()) for name in names}
    write_json(folder / MANIFEST, asdict(_Manifest(FORMAT_VERSION, licence, tuple(parts), calibration, checksums)))


def list_file(path: Path) -> None:
    """Makes an optional file part of a model that is being written."""
    manifest = _read_manifest(path.parent)
    manifest.sha256[path.name] = _checksum(path.name, path.read_bytes())
    write_json(path.parent / MANIFEST, asdict(manifest))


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
    with blame(f"{folder / MANIFEST} is damaged"):
        return parse(_Manifest, _from_format_1(document) if version == 1 else document)


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """It has one network for all categories, and its VADN's graph a fixed `least_score`."""
    part = {key: document[key] for key in ("network", "preprocessing")}
    if part["network"]["name"] == "vadn":
        part["network"] = part["network"] | {"least_score": 1e-4}
    return document | {"format_version": 2, "parts": [part | {"name": "", "categories": list(document["calibration"])}]}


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
