"""`attr-perception export`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file

from attr_perception.backends.model import WEIGHTS, Calibration, Model, write_manifest
from attr_perception.files import atomic_output, require_free
from attr_perception.networks.building import Network, describe
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.batches import Samples
from attr_perception.training.calibration import calibrate, read_samples
from attr_perception.training.graphs import write_graphs
from attr_perception.training.runs import Run, save_weights, write_taxonomy

Calibrations = Mapping[str, Mapping[str, Calibration]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="the folder that `train` wrote")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--overwrite", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    require_free(arguments.out, arguments.overwrite)
    source = Run(arguments.run)
    recipe, taxonomy = source.recipe, source.taxonomy
    network, counts = source.load_result()
    packs = [source.pack(dataset.read(), network.preprocessing) for dataset in recipe.val]
    sets = [Samples([(pack, 1)], taxonomy, network.preprocessing) for pack in packs]
    readings = [read_samples(network, samples, recipe.augment.enabled) for samples in sets]
    calibration = calibrate(taxonomy, counts, readings, recipe.balance, describe(network).get("positives_only", False))
    licence = recipe.licence
    if recipe.start_from:
        parent = Model.load(recipe.start_from)
        licence = f"{licence}; derived from a model under: {parent.licence}"
        if recipe.freeze:
            _keep_untouched(calibration, parent, taxonomy, counts)
    write_model(network, taxonomy, arguments.out, calibration, licence, arguments.overwrite)
    for category, attributes in calibration.items():
        for name, entry in attributes.items():
            print(
                f"{category}.{name}: {', '.join(entry.thresholds)}; published from {min(entry.thresholds.values()):g}"
            )
    print(f"Wrote {arguments.out}")


def write_model(
    network: Network,
    taxonomy: Taxonomy,
    folder: Path,
    calibration: Calibrations | None = None,
    licence: str = "unspecified",
    overwrite: bool = False,
) -> None:
    """Without `calibration`, every value counts as taught. The network's weights are rounded to those stored."""
    if calibration is None:
        calibration = {
            category.name: {
                name: Calibration(1, dict.fromkeys(spec.values, spec.precision))
                for name, spec in category.attributes.items()
            }
            for category in taxonomy.categories.values()
        }
    with atomic_output(folder, overwrite) as draft:
        draft.mkdir()
        write_taxonomy(taxonomy, draft)
        save_weights(network, draft / WEIGHTS)
        network.load_state_dict(load_file(draft / WEIGHTS))
        write_graphs(network.eval(), draft)
        write_manifest(draft, describe(network), network.preprocessing, calibration, licence)


def _keep_untouched(
    calibration: dict[str, dict[str, Calibration]], parent: Model, taxonomy: Taxonomy, counts: NDArray[np.float64]
) -> None:
    """A frozen run leaves the attributes that it had no labels for as they were."""
    for category in taxonomy.categories.values():
        for name, spec in category.attributes.items():
            head = parent.heads[category.name].get(name)
            if head and not counts[category.index, spec.outputs].any() and set(head.spec.values) <= set(spec.values):
                calibration.setdefault(category.name, {})[name] = head.calibration
