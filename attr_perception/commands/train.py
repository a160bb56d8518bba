"""`attr-perception train`."""

import argparse
import logging
from pathlib import Path

from attr_perception.errors import InputError
from attr_perception.schema import one_of
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.check import check_dataset, check_learning
from attr_perception.training.loop import quieten
from attr_perception.training.readers import flag_taxonomy
from attr_perception.training.recipe import read_recipes
from attr_perception.training.runs import list_parts
from attr_perception.training.start import assign_categories, train_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--out", type=Path, help="the run's folder (default runs/RECIPE); an unfinished run resumes")
    parser.add_argument(
        "--check", action="store_true", help="only report the labels; fail if an attribute cannot be learnt"
    )
    parser.add_argument("--parts", nargs="+", metavar="NAME", help="train only these of the recipe's parts")
    parser.add_argument("--accelerator", choices=("auto", "cpu", "gpu"), default="auto")
    parser.add_argument("--devices", type=int, default=1, help="GPUs or CPU processes on each machine")
    parser.add_argument("--nodes", type=int, default=1, help="machines")
    parser.add_argument("--workers", type=int, help="loader processes for each device (default: by the cores)")
    parser.add_argument("--precision", choices=("32-true", "bf16-mixed", "16-mixed"), help="default: mixed on a GPU")


def run(arguments: argparse.Namespace) -> None:
    if min(arguments.devices, arguments.nodes) < 1:
        raise InputError("--devices and --nodes must be at least 1")
    recipes = read_recipes(arguments.recipe)
    first = next(iter(recipes.values()))
    datasets = dict.fromkeys(each for recipe in recipes.values() for each in (*recipe.train, *recipe.val))
    records = {dataset: dataset.read() for dataset in datasets}
    labelled = [record for recipe in recipes.values() for dataset in recipe.train for record in records[dataset]]
    taxonomy = Taxonomy.load(first.taxonomy) if first.taxonomy else Taxonomy(flag_taxonomy(labelled))
    for dataset, found in records.items():
        print(check_dataset(str(dataset.path), found, taxonomy))
    recipes = assign_categories(recipes, taxonomy)
    chosen = [one_of(name, recipes, "--parts:") for name in arguments.parts or recipes]
    faults, inheritance = check_learning(recipes.values(), taxonomy, records)
    if arguments.check and faults:
        raise InputError("\n  ".join(["add labels, or take these attributes out of the taxonomy:", *faults]))
    if arguments.check:
        return
    for fault in faults:
        logging.getLogger(__name__).warning("%s", fault)
    quieten()
    hardware = {name: getattr(arguments, name) for name in ("accelerator", "devices", "nodes", "workers", "precision")}
    folder = arguments.out or Path("runs", arguments.recipe.stem)
    if "" not in recipes:
        list_parts(folder, list(recipes))
    for name in chosen:
        train_run(folder / name, recipes[name], taxonomy, records, inheritance, **hardware)
    print(f"Trained. Next: attr-perception export {folder} --out MODEL")
