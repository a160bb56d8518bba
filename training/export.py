"""`attr-perception export`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file

from attr_perception.backends.model import WEIGHTS, Calibration, Model, files_of_model, write_manifest
from attr_perception.backends.parity import store_probes
from attr_perception.files import atomic_output, require_free
from attr_perception.networks.building import Network, describe
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.batches import Samples
from attr_perception.training.calibration import calibrate, read_samples
from attr_perception.training.graphs import write_graphs
from attr_perception.training.inheritance import Inheritance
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
    licence, inheritance = recipe.licence, None
    if recipe.start_from:
        inheritance = Inheritance(Model.load(recipe.start_from), taxonomy, counts, recipe.freeze)
        licence = f"{licence}; derived from a model under: {inheritance.parent.licence}"
        for note in inheritance.notes:
            print(note)
    silence_is_no = describe(network).get("positives_only", False)
    calibration = calibrate(taxonomy, counts, readings, recipe.balance, silence_is_no, inheritance)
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
    with atomic_output(folder, overwrite, files_of_model) as draft:
        draft.mkdir()
        write_taxonomy(taxonomy, draft)
        save_weights(network, draft / WEIGHTS)
        network.load_state_dict(load_file(draft / WEIGHTS))
        write_graphs(network.eval(), draft)
        write_manifest(draft, describe(network), network.preprocessing, calibration, licence)
        store_probes(Model.load(draft))
