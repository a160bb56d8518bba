"""Writes model folders."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.torch import load_file

from attr_perception.backends.parity import store_probes
from attr_perception.errors import InputError
from attr_perception.files import atomic_output
from attr_perception.model.folder import (
    PART_FILES,
    WEIGHTS,
    Calibrations,
    Model,
    Part,
    PartEntry,
    files_of_model,
    part_file,
    write_manifest,
)
from attr_perception.model.heads import Calibration
from attr_perception.networks.building import Network, describe
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.export.calibration import calibrate, infer_samples
from attr_perception.training.export.graphs import write_graphs
from attr_perception.training.inheritance import Inheritance
from attr_perception.training.runs import Run, save_weights, write_taxonomy


class Trained(NamedTuple):
    """A part of a model that is about to be written."""

    network: Network
    categories: tuple[str, ...] = ()
    """By default, all."""


def export_runs(runs: Mapping[str, Run], folder: Path, overwrite: bool) -> Calibrations:
    """`runs` is by part."""
    first = next(iter(runs.values()))
    taxonomy, licence = first.taxonomy, first.recipe.licence
    if any(run.taxonomy.document != taxonomy.document for run in runs.values()):
        raise InputError(f"the parts in {first.folder.parent} were trained with different taxonomies")
    results = {name: run.load_result() for name, run in runs.items()}
    counts = np.sum([counts for _, counts in results.values()], 0)
    if inheritance := Inheritance.of(first.recipe, taxonomy, counts):
        licence = f"{licence}; derived from a model under: {inheritance.parent.licence}"
        for note in inheritance.notes:
            print(note)
    parts = {name: Trained(results[name][0], run.recipe.categories) for name, run in runs.items()}
    calibration: dict[str, dict[str, Calibration]] = {}
    for run, (network, names) in zip(runs.values(), parts.values(), strict=True):
        recipe = run.recipe
        sets = [run.samples([dataset], network, {dataset: dataset.read()}) for dataset in recipe.val]
        predictions = [infer_samples(network, samples, recipe.augment.enabled) for samples in sets if len(samples)]
        categories = [taxonomy.categories[name] for name in names or taxonomy.categories]
        silence_is_no = describe(network).get("positives_only", False)
        calibration |= calibrate(categories, counts, predictions, recipe.balance, silence_is_no, inheritance)
    write_model(parts, taxonomy, folder, calibration, licence, overwrite)
    return calibration


def write_model(
    parts: Mapping[str, Trained | Part],
    taxonomy: Taxonomy,
    folder: Path,
    calibration: Calibrations | None = None,
    licence: str = "unspecified",
    overwrite: bool = False,
) -> None:
    """Without `calibration`, every value counts as trained. The networks' weights are rounded to those stored.

    A Part of another model is copied.
    """
    if calibration is None:
        calibration = {
            category.name: {
                name: Calibration(1, dict.fromkeys(spec.values, spec.precision))
                for name, spec in category.attributes.items()
            }
            for category in taxonomy.categories.values()
        }
    with atomic_output(folder, overwrite, files_of_model) as draft:
        draft.mkdir()
        write_taxonomy(taxonomy, draft)
        entries = [_write_part(name, part, taxonomy, draft) for name, part in parts.items()]
        write_manifest(draft, entries, calibration, licence)
        for part in Model.load(draft).parts:
            store_probes(part)


def _write_part(name: str, part: Trained | Part, taxonomy: Taxonomy, folder: Path) -> PartEntry:
    if isinstance(part, Part):
        for file in PART_FILES:
            (folder / part_file(name, file)).write_bytes(part.read(file))
        return PartEntry(name, tuple(part.heads), dict(part.network), part.preprocessing)
    network, categories = part
    save_weights(network, folder / part_file(name, WEIGHTS))
    network.load_state_dict(load_file(folder / part_file(name, WEIGHTS)))
    write_graphs(network.eval(), folder, name)
    return PartEntry(name, categories or tuple(taxonomy.categories), describe(network), network.preprocessing)
