"""`attr-perception train`."""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from attr_perception.backends.model import Model
from attr_perception.errors import InputError
from attr_perception.networks.building import Network, build_network, configure
from attr_perception.networks.sequence import SequenceDecoder
from attr_perception.networks.vadn import VadnConfig
from attr_perception.taxonomy import FLAG_VALUES, Taxonomy, fold
from attr_perception.training.batches import Samples
from attr_perception.training.check import check_dataset, unlearnable
from attr_perception.training.fitting import fit
from attr_perception.training.inheritance import Inheritance
from attr_perception.training.readers import flag_taxonomy
from attr_perception.training.recipe import Recipe
from attr_perception.training.runs import Run
from attr_perception.training.targets import value_counts
from attr_perception.training.transfer import fix_outputs, inherit_network
from attr_perception.training.word_vectors import word_vectors

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--out", type=Path, help="the run's folder (default runs/RECIPE); an unfinished run resumes")
    parser.add_argument(
        "--check", action="store_true", help="only report the labels; fail if an attribute cannot be learnt"
    )
    parser.add_argument("--accelerator", choices=("auto", "cpu", "gpu"), default="auto")
    parser.add_argument("--devices", type=int, default=1, help="GPUs or CPU processes on each machine")
    parser.add_argument("--nodes", type=int, default=1, help="machines")
    parser.add_argument("--workers", type=int, help="loader processes for each device (default: by the cores)")
    parser.add_argument("--precision", choices=("32-true", "bf16-mixed", "16-mixed"), help="default: mixed on a GPU")


def run(arguments: argparse.Namespace) -> None:
    if min(arguments.devices, arguments.nodes) < 1:
        raise InputError("--devices and --nodes must be at least 1")
    recipe = Recipe.load(arguments.recipe)
    records = {dataset: dataset.read() for dataset in (*recipe.train, *recipe.val)}
    if recipe.taxonomy:
        taxonomy = Taxonomy.load(recipe.taxonomy)
    else:
        taxonomy = Taxonomy(flag_taxonomy([record for dataset in recipe.train for record in records[dataset]]))
    for dataset, found in records.items():
        print(check_dataset(str(dataset.path), found, taxonomy))
    parent = Model.load(recipe.start_from) if recipe.start_from else None
    labelled = [record for dataset in recipe.train for record in records[dataset]]
    faults = _check_learning(recipe, taxonomy, value_counts(labelled, np.ones(len(labelled)), taxonomy), parent)
    if arguments.check and faults:
        raise InputError("\n  ".join(["add labels, or take these attributes out of the taxonomy:", *faults]))
    if arguments.check:
        return
    for fault in faults:
        logger.warning("%s", fault)
    _quieten()
    network = create_network(recipe, taxonomy)
    this = Run.start(arguments.out or Path("runs", arguments.recipe.stem), recipe, taxonomy)
    if not this.result.exists():
        train, val = (
            Samples(
                [(this.pack(records[dataset], network.preprocessing), dataset.weight) for dataset in datasets],
                taxonomy,
                network.preprocessing,
            )
            for datasets in (recipe.train, recipe.val)
        )
        if parent and recipe.freeze:
            fix_outputs(network, Inheritance(parent, taxonomy, train.value_counts(weighted=False), True).fixed_outputs)
        options = ("accelerator", "devices", "nodes", "workers", "precision")
        fit(this, network, train, val, **{name: getattr(arguments, name) for name in options})
    print(f"Trained. Next: attr-perception export {this.folder} --out MODEL")


def _check_learning(recipe: Recipe, taxonomy: Taxonomy, counts: NDArray[np.float64], parent: Model | None) -> list[str]:
    """What cannot be learnt from the data. A recipe that would do harm, or whose keys have no effect, is an error."""
    config = configure(parent.network if parent else recipe.network)
    is_sequence = isinstance(config, VadnConfig) and config.decoder == "sequence"
    silence_is_no = is_sequence and getattr(config, "positives_only", False)
    unused = ["attribute_loss"] if is_sequence else ["order", "unknown_penalty"]
    for key in unused + ["word_vectors"] * (not isinstance(config, VadnConfig)):
        if getattr(recipe, key) != Recipe.model_fields[key].default:
            raise InputError(f"`{key}` has no effect on this network; take it out of the recipe")
    for category in taxonomy.categories.values() if isinstance(config, VadnConfig) and is_sequence else ():
        named = [spec for spec in category.attributes.values() if not (silence_is_no and spec.values == FLAG_VALUES)]
        if len(named) > getattr(config, "max_length", 0):
            raise InputError(f"network: max_length must be at least {len(named)}, the attributes of {category.name}")
    inheritance = Inheritance(parent, taxonomy, counts, recipe.freeze) if parent else None
    faults = unlearnable(taxonomy, counts, silence_is_no, inheritance.kept if inheritance else ())
    if inheritance:
        print(*inheritance.notes, sep="\n", end="\n" * bool(inheritance.notes))
        if not counts[~inheritance.fixed_outputs].any():
            faults.append("nothing can be learnt from this data: the model will answer as its parent does")
    elif len(faults) == len(taxonomy.layout()):
        raise InputError("\n  ".join(["no attribute can be learnt:", *faults]))
    return faults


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


def _quieten() -> None:
    """Lightning's advice and timm's note on the unused classifier are not the user's to act on."""
    warnings.filterwarnings("ignore", module="lightning")
    for name in ("lightning.pytorch", "timm"):
        logging.getLogger(name).setLevel(logging.ERROR)
