"""The folder of one training run."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import load_file, save

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, read_json, write_json
from attr_perception.model.crops import Preprocessing
from attr_perception.model.folder import TAXONOMY, PartName
from attr_perception.networks.building import Network, build_network, describe
from attr_perception.schema import parse
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.data.batches import Samples
from attr_perception.training.data.packing import Pack, write_pack
from attr_perception.training.recipe import Dataset, Recipe

_RECIPE, _PARTS = "recipe.json", "parts.json"


class Run:
    """One part's recipe, its packs, its checkpoint and at the end its weights."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _RECIPE).is_file():
            raise InputError(f"{folder} is not a training run: it has no {_RECIPE}")
        self.folder = folder
        self.recipe = parse(Recipe, read_json(folder / _RECIPE), folder / _RECIPE)
        self.taxonomy = Taxonomy.load(folder / TAXONOMY)
        self.checkpoint = folder / "last.ckpt"
        self.result = folder / "trained.safetensors"

    @classmethod
    def start(cls, folder: Path, recipe: Recipe, taxonomy: Taxonomy) -> "Run":
        """A new run, or the one that this recipe began there."""
        if (folder / _RECIPE).is_file():
            run = cls(folder)
            if run.recipe != recipe or run.taxonomy.document != taxonomy.document:
                raise InputError(f"{folder} holds a run of another recipe or taxonomy; choose another --out")
            return run
        _require_unused(folder)
        with atomic_output(folder) as draft:
            draft.mkdir()
            write_taxonomy(taxonomy, draft)
            (draft / _RECIPE).write_text(recipe.model_dump_json(indent=1), encoding="utf-8")
        return cls(folder)

    def samples(
        self, datasets: Iterable[Dataset], network: Network, records: Mapping[Dataset, list[Record]]
    ) -> Samples:
        covered = [(self.recipe.covered(records[dataset], self.taxonomy), dataset.weight) for dataset in datasets]
        packs = [(self.pack(own, network.preprocessing), weight) for own, weight in covered if own]
        return Samples(packs, self.taxonomy, network.preprocessing)

    def pack(self, records: Sequence[Record], preprocessing: Preprocessing) -> Pack:
        digest = hashlib.sha256(repr(preprocessing).encode())
        for record in records:
            digest.update(repr(record).encode())
        for status in map(Path.stat, sorted({record.image for record in records})):
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
        path = self.folder / "packs" / f"{digest.hexdigest()[:16]}.npz"
        if not path.exists():
            write_pack(list(records), preprocessing, path)
        return Pack(path)

    def save_result(self, network: Network, counts: NDArray[np.float64]) -> None:
        metadata = {"network": json.dumps(describe(network)), "counts": json.dumps(counts.tolist())}
        with atomic_output(self.result, overwrite=True) as draft:
            save_weights(network, draft, metadata)

    def load_result(self) -> tuple[Network, NDArray[np.float64]]:
        """The trained network, and how many examples of each value it saw."""
        if not self.result.is_file():
            raise InputError(f"{self.folder} has not finished training; run the same `train` command to resume it")
        with safe_open(self.result, "pt") as stored:
            metadata = stored.metadata()
        network = build_network(json.loads(metadata["network"]), self.taxonomy, pretrained=False)
        network.load_state_dict(load_file(self.result))
        return network.eval(), np.array(json.loads(metadata["counts"]))


def list_parts(folder: Path, names: Sequence[str]) -> None:
    """Makes `folder` the home of these parts' runs, each in a folder of its name."""
    if (folder / _RECIPE).is_file():
        raise InputError(f"{folder} holds a run of another recipe or taxonomy; choose another --out")
    if not (folder / _PARTS).is_file():
        _require_unused(folder)
    with atomic_output(folder / _PARTS, overwrite=True) as draft:
        write_json(draft, names)


def open_runs(folder: Path) -> dict[str, Run]:
    """By part."""
    if not (folder / _PARTS).is_file():
        return {"": Run(folder)}
    return {name: Run(folder / name) for name in parse(list[PartName], read_json(folder / _PARTS), folder / _PARTS)}


def _require_unused(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a training run; choose another --out")


def write_taxonomy(taxonomy: Taxonomy, folder: Path) -> None:
    text = yaml.safe_dump(taxonomy.document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    (folder / TAXONOMY).write_text(text, encoding="utf-8")


def save_weights(network: Network, path: Path, metadata: dict[str, str] | None = None) -> None:
    """Matrices are stored in FP16, which halves the file; batch norm's statistics need FP32's range."""
    state = {name: (tensor.half() if tensor.ndim > 1 else tensor) for name, tensor in network.state_dict().items()}
    # save_file would make a file that only its owner can read.
    path.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in state.items()}, metadata))
