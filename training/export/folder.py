"""Writes model folders."""

from pathlib import Path

from safetensors.torch import load_file

from attr_perception.backends.parity import store_probes
from attr_perception.files import atomic_output
from attr_perception.model.folder import WEIGHTS, Calibrations, Model, files_of_model, write_manifest
from attr_perception.model.heads import Calibration
from attr_perception.networks.building import Network, describe
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.export.calibration import calibrate, infer_samples
from attr_perception.training.export.graphs import write_graphs
from attr_perception.training.inheritance import Inheritance
from attr_perception.training.runs import Run, save_weights, write_taxonomy


def export_run(source: Run, folder: Path, overwrite: bool) -> Calibrations:
    recipe, taxonomy = source.recipe, source.taxonomy
    network, counts = source.load_result()
    sets = [source.samples([dataset], network, {dataset: dataset.read()}) for dataset in recipe.val]
    predictions = [infer_samples(network, samples, recipe.augment.enabled) for samples in sets]
    licence, inheritance = recipe.licence, None
    if recipe.start_from:
        inheritance = Inheritance(Model.load(recipe.start_from), taxonomy, counts, recipe.freeze)
        licence = f"{licence}; derived from a model under: {inheritance.parent.licence}"
        for note in inheritance.notes:
            print(note)
    silence_is_no = describe(network).get("positives_only", False)
    calibration = calibrate(taxonomy, counts, predictions, recipe.balance, silence_is_no, inheritance)
    write_model(network, taxonomy, folder, calibration, licence, overwrite)
    return calibration


def write_model(
    network: Network,
    taxonomy: Taxonomy,
    folder: Path,
    calibration: Calibrations | None = None,
    licence: str = "unspecified",
    overwrite: bool = False,
) -> None:
    """Without `calibration`, every value counts as trained. The network's weights are rounded to those stored."""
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
