"""The model folder: graphs, weights, taxonomy, preprocessing and calibration, described by model.json."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attr_perception.crops import Preprocessing
from attr_perception.errors import MALFORMED, InputError, reason
from attr_perception.files import read_json
from attr_perception.taxonomy import AttributeSpec, Taxonomy, fold

FORMAT_VERSION = 1
SHIPPED_MODELS = Path(__file__).parent.parent / "models"
DEFAULT_MODEL = "glidenet"
MANIFEST, TAXONOMY, WEIGHTS = "model.json", "taxonomy.yaml", "weights.safetensors"
SCENE_GRAPH, OBJECTS_GRAPH = "scene.onnx", "objects.onnx"
CONTENTS = (TAXONOMY, WEIGHTS, SCENE_GRAPH, OBJECTS_GRAPH)


@dataclass(frozen=True)
class Calibration:
    temperature: float
    thresholds: Mapping[str, float]
    """The least confidence at which each value is published. A value that is missing was never taught."""
    offsets: Mapping[str, float] = field(default_factory=dict)
    """By value, added to its logit."""

    def __post_init__(self) -> None:
        if not (0 < self.temperature < math.inf and all(0 <= least <= 1 for least in self.thresholds.values())):
            raise InputError("a temperature must be positive and a threshold between 0 and 1")
        if not all(map(math.isfinite, self.offsets.values())):
            raise InputError("an offset must be finite")


class Head:
    """One attribute that the model was taught, and the way from its logits to probabilities."""

    def __init__(self, spec: AttributeSpec, calibration: Calibration) -> None:
        self.spec = spec
        self.calibration = calibration
        taught = np.array([value in calibration.thresholds for value in spec.values])
        offsets = [calibration.offsets.get(value, 0) for value in spec.values]
        self._offset = np.where(taught, offsets, -np.inf).astype(np.float32)
        self._allowed = {label: taught & np.isin(spec.values, values) for label, values in spec.label_allows.items()}

    def probabilities(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """[..., taxonomy.width] to [..., len(spec.values)]."""
        scaled = (logits[..., self.spec.outputs] + self._offset) / np.float32(self.calibration.temperature)
        odds = np.exp(scaled - scaled.max(-1, keepdims=True))
        return np.asarray(odds / odds.sum(-1, keepdims=True))

    def given_label(self, probabilities: NDArray[np.float32], label: str) -> NDArray[np.float32]:
        """Rule out what the segmenter's label rules out. All zeros if it leaves no taught value."""
        allowed = self._allowed.get(fold(label))
        if allowed is None:
            return probabilities
        kept = (probabilities + np.float32(1e-6)) * allowed
        if self.spec.lamps:
            # A value that the lamp's hue has ruled out must stay so.
            return np.asarray(kept * (probabilities > 0) * probabilities.sum() / max(kept.sum(), np.float32(1e-9)))
        return np.asarray(kept / max(kept.sum(), np.float32(1e-9)))


@dataclass(frozen=True, eq=False)
class Model:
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
        manifest = read_json(folder / MANIFEST)
        try:
            return cls._from_manifest(folder, manifest)
        except MALFORMED as error:
            if str(folder) in str(error):
                raise
            raise InputError(f"{folder / MANIFEST} is damaged: {reason(error)}") from error

    @classmethod
    def _from_manifest(cls, folder: Path, manifest: Mapping[str, Any]) -> "Model":
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} has model format {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade attr_perception"
            )
        for name in CONTENTS:
            if not (folder / name).is_file():
                raise InputError(f"{folder / name} is missing")
            if _sha256(folder / name) != manifest["sha256"][name]:
                raise InputError(f"{folder / name} is damaged: it does not match its checksum in {MANIFEST}")
        taxonomy = Taxonomy.load(folder / TAXONOMY)
        calibration = manifest["calibration"]
        heads = {
            category.name: {
                name: Head(spec, Calibration(**calibration[category.name][name]))
                for name, spec in category.attributes.items()
                if name in calibration.get(category.name, {})
            }
            for category in taxonomy.categories.values()
        }
        preprocessing = Preprocessing(**manifest["preprocessing"])
        return cls(folder, manifest["network"], taxonomy, preprocessing, heads, manifest["licence"], manifest["sha256"])


def write_manifest(
    folder: Path,
    network: Mapping[str, Any],
    preprocessing: Preprocessing,
    calibration: Mapping[str, Mapping[str, Calibration]],
    licence: str,
) -> None:
    """Complete a folder that holds CONTENTS."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "licence": licence,
        "network": network,
        "preprocessing": asdict(preprocessing),
        "calibration": {
            category: {name: asdict(entry) for name, entry in attributes.items()}
            for category, attributes in calibration.items()
        },
        "sha256": {name: _sha256(folder / name) for name in CONTENTS},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def files_of_model(folder: Path) -> list[str]:
    """Those that its manifest lists; none if the folder holds no model."""
    try:
        manifest = read_json(folder / MANIFEST)
        return [MANIFEST, *manifest["sha256"].keys()] if manifest["format_version"] else []
    except MALFORMED:
        return []


def _sha256(path: Path) -> str:
    content = path.read_bytes()
    # Git on Windows and editors change line endings without changing the meaning.
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if path.name == TAXONOMY else content).hexdigest()
