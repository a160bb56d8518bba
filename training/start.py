"""From a recipe and its records to a trained run."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from attr_perception.datasets.records import Record
from attr_perception.errors import InputError
from attr_perception.model.folder import Model
from attr_perception.networks.building import Network, build_network
from attr_perception.networks.sequence import SequenceDecoder
from attr_perception.schema import fold, one_of, require_distinct
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.inheritance import Inheritance, parent_part
from attr_perception.training.loop import fit
from attr_perception.training.recipe import Dataset, Recipe
from attr_perception.training.runs import Run
from attr_perception.training.transfer import fix_outputs, inherit_network
from attr_perception.training.word_vectors import word_vectors


def assign_categories(recipes: Mapping[str, Recipe], taxonomy: Taxonomy) -> dict[str, Recipe]:
    """The recipes by part, with `categories` as the taxonomy spells them.

    A model that starts from another has its parts, of which the first takes any new category.
    """
    first = next(iter(recipes.values()))
    assigned = {
        name: [one_of(category, taxonomy.categories, "categories:") for category in recipe.categories]
        for name, recipe in recipes.items()
    }
    require_distinct(chain(*assigned.values()))
    if first.start_from:
        if first.categories:
            raise InputError("`start_from` brings its own network: leave out `categories`")
        parent, assigned = Model.load(first.start_from), defaultdict(list)
        for category in taxonomy.categories:
            assigned[parent.part_of.get(category, parent.parts[0]).name].append(category)
    return {
        name: recipes.get(name, first).model_copy(update={"categories": tuple(own)}) for name, own in assigned.items()
    }


def train_run(
    folder: Path,
    recipe: Recipe,
    taxonomy: Taxonomy,
    records: Mapping[Dataset, list[Record]],
    inheritance: Inheritance | None,
    **hardware: Any,
) -> None:
    """Starts or resumes one part's run. `hardware` is for `fit`."""
    network, run = create_network(recipe, taxonomy), Run.start(folder, recipe, taxonomy)
    if run.result.exists():
        return
    train, val = (run.samples(datasets, network, records) for datasets in (recipe.train, recipe.val))
    counts = train.value_counts(weighted=False)
    if inheritance and recipe.freeze:
        fix_outputs(network, inheritance.fixed_outputs)
    if inheritance and not counts[~inheritance.fixed_outputs].any():
        run.save_result(network, counts)
    elif not len(train):
        raise InputError(f"the training data has no {' or '.join(recipe.categories)}")
    else:
        fit(run, network, train, val, **hardware)


def create_network(recipe: Recipe, taxonomy: Taxonomy) -> Network:
    torch.manual_seed(recipe.seed)
    is_vadn = fold(str(recipe.network.get("name", ""))) == "vadn"
    if recipe.start_from:
        if recipe.network or (recipe.freeze and recipe.stage1_epochs):
            raise InputError("`start_from` brings its own network: leave out `network`, and `stage1_epochs` if frozen")
        part = parent_part(recipe)
        network = inherit_network(part, taxonomy, recipe.freeze)
        vectors = word_vectors(taxonomy, recipe.word_vectors) if part.network["name"] == "vadn" else None
    else:
        vectors = word_vectors(taxonomy, recipe.word_vectors) if is_vadn else None
        changes = {} if vectors is None else {"word_size": vectors.shape[2]}
        network = build_network(recipe.network | changes, taxonomy, recipe.pretrained)
    decoder = getattr(network, "decoder", None)
    if vectors is not None and isinstance(decoder, SequenceDecoder):
        if vectors.shape[2] != decoder.word_vectors.shape[2]:
            raise InputError(f"word_vectors: `start_from` needs vectors of size {decoder.word_vectors.shape[2]}")
        decoder.word_vectors[:, : taxonomy.width] = torch.from_numpy(vectors)
    return network
