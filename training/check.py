"""The check before training: label counts, unknown values and missing images."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.labels import labels_of
from attr_perception.datasets.records import Record, require_pictures
from attr_perception.errors import InputError
from attr_perception.networks.building import configure
from attr_perception.networks.vadn import VadnConfig
from attr_perception.schema import find_name
from attr_perception.taxonomy import FLAG_VALUES, AttributeSpec, Category, Taxonomy
from attr_perception.training.data.targets import value_counts
from attr_perception.training.inheritance import Inheritance, parent_part
from attr_perception.training.recipe import Dataset, Recipe

_SHOWN = 12


def check_dataset(name: str, records: list[Record], taxonomy: Taxonomy) -> str:
    """A report on the dataset. Missing images and values that the taxonomy lacks are an error."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    unmapped: Counter[str] = Counter()
    extra: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    guessed = 0
    for record in records:
        category = taxonomy.category_of(record.label)
        if category is None:
            unmapped[record.label] += 1
            continue
        guessed += len(record.guesses)
        extra.update(key for key in record.attributes if not find_name(key, category.attributes))
        for label in labels_of(record, category):
            place = f"{category.name}.{label.spec.name}"
            given = "|".join(label.allowed) if label.number is None else "numbers"
            counts[place][given or "model-labelled"] += 1
            unknown.update(f"{place} = '{value}'" for value in label.unknown)

    lines = [f"{name}: {len(records)} objects"]
    lines += [f"  {place}: {_listing(values)}" for place, values in counts.items()]
    if unmapped:
        lines.append(f"  left out, no category for: {_listing(unmapped)}")
    if extra:
        lines.append(f"  ignored, not attributes in the taxonomy: {_listing(extra)}")
    if guessed:
        lines.append(f"  ignored, since nobody has changed them: {guessed} values that `predict` wrote")
    faults = []
    if unknown:
        faults.append(f"  values that the taxonomy lacks (add them, or correct the file): {_listing(unknown)}")
    try:
        require_pictures(records)
    except InputError as error:
        faults.append(f"  {error}")
    if unmapped.total() == len(records):
        faults.append("  no object has a label of the taxonomy")
    if faults:
        raise InputError("\n".join(lines + faults))
    return "\n".join(lines)


def trained_values(
    counts: NDArray[np.float64], category: Category, spec: AttributeSpec, silence_is_no: bool
) -> list[str]:
    """Those with a training example. `silence_is_no` is for a network that learns `no` from the absence of `yes`."""
    trained = [
        value for value, count in zip(spec.values, counts[category.index, spec.outputs], strict=True) if count >= 1
    ]
    return list(FLAG_VALUES) if silence_is_no and spec.values == FLAG_VALUES and trained == ["yes"] else trained


def unlearnable(
    taxonomy: Taxonomy, counts: NDArray[np.float64], silence_is_no: bool, kept: Collection[tuple[str, str]]
) -> list[str]:
    """A line for each attribute that is neither kept from a parent nor labelled with two values."""
    lines = []
    for category in taxonomy.categories.values():
        for spec in category.attributes.values():
            trained = trained_values(counts, category, spec, silence_is_no)
            if len(trained) < 2 and (category.name, spec.name) not in kept:
                found = f"only the label {trained[0]}" if trained else "no label"
                lines.append(f"{category.name}.{spec.name} cannot be learnt: the training data has {found}")
    return lines


def _listing(counts: Counter[str]) -> str:
    rest = f", and {len(counts) - _SHOWN} more" if len(counts) > _SHOWN else ""
    return ", ".join(f"{name} {count}" for name, count in counts.most_common(_SHOWN)) + rest


def check_learning(
    recipes: Collection[Recipe], taxonomy: Taxonomy, records: Mapping[Dataset, list[Record]]
) -> tuple[list[str], Inheritance | None]:
    """What cannot be learnt from the data, and what is inherited. A recipe that would do harm is an error."""
    counts, silence_is_no = np.zeros((len(taxonomy.categories), taxonomy.width)), False
    for recipe in recipes:
        silence_is_no |= _check_network(recipe, taxonomy)
        counts += value_counts(recipe.covered(chain(*map(records.__getitem__, recipe.train)), taxonomy), taxonomy)
    inheritance = Inheritance.of(next(iter(recipes)), taxonomy, counts)
    faults = unlearnable(taxonomy, counts, silence_is_no, inheritance.kept if inheritance else ())
    if inheritance:
        print(*inheritance.notes, sep="\n", end="\n" * bool(inheritance.notes))
        if not counts[~inheritance.fixed_outputs].any():
            faults.append("nothing can be learnt from this data: the model will answer as its parent does")
    elif len(faults) == len(taxonomy.layout()):
        raise InputError("\n  ".join(["no attribute can be learnt:", *faults]))
    return faults, inheritance


def _check_network(recipe: Recipe, taxonomy: Taxonomy) -> bool:
    """Refuses keys that have no effect on it. True if it learns a flag's `no` from the absence of `yes`."""
    config = configure(parent_part(recipe).network if recipe.start_from else recipe.network)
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
    return silence_is_no
