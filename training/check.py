"""The check before training: label counts, unknown values and missing images."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.records import Record
from attr_perception.taxonomy import FLAG_VALUES, AttributeSpec, Category, Taxonomy, find_name
from attr_perception.training.targets import labels_of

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
            counts[place]["|".join(label.allowed) or "model-labelled"] += 1
            unknown.update(f"{place} = '{value}'" for value in label.unknown)
    missing = sorted(str(image) for image in {record.image for record in records} if not image.is_file())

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
    if missing:
        faults.append(f"  {len(missing)} missing images, such as {missing[0]} (`images:` sets their folder)")
    if unmapped.total() == len(records):
        faults.append("  no object has a label of the taxonomy")
    if faults:
        raise InputError("\n".join(lines + faults))
    return "\n".join(lines)


def taught_values(
    counts: NDArray[np.float64], category: Category, spec: AttributeSpec, silence_is_no: bool
) -> list[str]:
    """Those with a training example. `silence_is_no` is for a network that learns `no` from the absence of `yes`."""
    taught = [
        value for value, count in zip(spec.values, counts[category.index, spec.outputs], strict=True) if count >= 1
    ]
    return list(FLAG_VALUES) if silence_is_no and spec.values == FLAG_VALUES and taught == ["yes"] else taught


def unlearnable(
    taxonomy: Taxonomy, counts: NDArray[np.float64], silence_is_no: bool, kept: Collection[tuple[str, str]]
) -> list[str]:
    """A line for each attribute that is neither kept from a parent nor labelled with two values."""
    lines = []
    for category in taxonomy.categories.values():
        for spec in category.attributes.values():
            taught = taught_values(counts, category, spec, silence_is_no)
            if len(taught) < 2 and (category.name, spec.name) not in kept:
                found = f"only the label {taught[0]}" if taught else "no label"
                lines.append(f"{category.name}.{spec.name} cannot be learnt: the training data has {found}")
    return lines


def _listing(counts: Counter[str]) -> str:
    rest = f", and {len(counts) - _SHOWN} more" if len(counts) > _SHOWN else ""
    return ", ".join(f"{name} {count}" for name, count in counts.most_common(_SHOWN)) + rest
