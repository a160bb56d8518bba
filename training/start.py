"""From a recipe and its records to a trained run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.model.folder import Model
from attr_perception.networks.building import Network, build_network
from attr_perception.networks.sequence import SequenceDecoder
from attr_perception.schema import fold
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.inheritance import Inheritance
from attr_perception.training.loop import fit
from attr_perception.training.recipe import Dataset, Recipe
from attr_perception.training.runs import Run
from attr_perception.training.transfer import fix_outputs, inherit_network
from attr_perception.training.word_vectors import word_vectors


def train_run(
    folder: Path, recipe: Recipe, taxonomy: Taxonomy, records: Mapping[Dataset, list[Record]], **hardware: Any
) -> Run:
    """Starts or resumes the run. `hardware` is for `fit`."""
    network, run = create_network(recipe, taxonomy), Run.start(folder, recipe, taxonomy)
    if not run.result.exists():
        train, val = (run.samples(datasets, network, records) for datasets in (recipe.train, recipe.val))
        if recipe.start_from and recipe.freeze:
            counts = train.value_counts(weighted=False)
            fix_outputs(network, Inheritance(Model.load(recipe.start_from), taxonomy, counts, True).fixed_outputs)
        fit(run, network, train, val, **hardware)
    return run


def create_network(recipe: Recipe, taxonomy: Taxonomy) -> Network:
    torch.manual_seed(recipe.seed)
    is_glidenet = fold(str(recipe.network.get("name", "glidenet"))) == "glidenet"
    if recipe.start_from:
        if recipe.network or (recipe.freeze and recipe.stage1_epochs):
            raise InputError("`start_from` brings its own network: leave out `network`, and `stage1_epochs` if frozen")
        model = Model.load(recipe.start_from)
        network = inherit_network(model, taxonomy, recipe.freeze)
        vectors = None if model.network["name"] == "glidenet" else word_vectors(taxonomy, recipe.word_vectors)
    else:
        vectors = None if is_glidenet else word_vectors(taxonomy, recipe.word_vectors)
        changes = {} if vectors is None else {"word_size": vectors.shape[2]}
        network = build_network(recipe.network | changes, taxonomy, recipe.pretrained)
    decoder = getattr(network, "decoder", None)
    if vectors is not None and isinstance(decoder, SequenceDecoder):
        if vectors.shape[2] != decoder.word_vectors.shape[2]:
            raise InputError(f"word_vectors: `start_from` needs vectors of size {decoder.word_vectors.shape[2]}")
        decoder.word_vectors[:, : taxonomy.width] = torch.from_numpy(vectors)
    return network
