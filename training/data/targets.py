"""A record's labels as vectors in the taxonomy's layout."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.labels import labels_of
from attr_perception.datasets.records import Record
from attr_perception.scale import Scale
from attr_perception.taxonomy import Category, Taxonomy

_LIKELY = 0.2


def target_vectors(record: Record, category: Category, width: int) -> NDArray[np.float32]:
    """[2, width]: row 0 is 1 at each value that a label allows; row 1 is a distribution, a teacher's or a number's."""
    target = np.zeros((2, width), np.float32)
    for label in labels_of(record, category):
        spec, certain = label.spec, label.certain
        allowed, soft = target[:, spec.outputs]
        allowed[:] = [value in certain for value in spec.values]
        if spec.number and label.number is not None:
            soft[:] = spec.number.spread(label.number)
        elif label.soft and 1 not in label.soft.values():
            soft[:] = [label.soft.get(value, 0) for value in spec.values]
            soft /= max(soft.sum(), 1e-9)
    is_labelled = target.any()
    for spec in category.attributes.values():
        if is_labelled and (spec.gate or spec.number) and not target[:, spec.outputs].any():
            target[0, spec.outputs] = _implied_marks(spec.number, category, target) if spec.number else (1, 0)
    return target


def _implied_marks(scale: Scale, category: Category, target: NDArray[np.float32]) -> NDArray[np.bool_]:
    marks = np.zeros(len(scale.marks), bool)
    for name, stretches in scale.implied_by.items():
        spec = category.attributes[name]
        for value, share in zip(spec.values, target[:, spec.outputs].max(0), strict=True):
            if share > _LIKELY:
                start, end = stretches.get(value, scale.range)
                marks |= scale.within((start + end) / 2, abs(end - start) / 2)
    return marks


def mirror_order(category: Category, width: int) -> NDArray[np.intp]:
    """Indexing a target with this swaps its mirror pairs, of values and of attributes."""
    order = np.arange(width)
    for spec in category.attributes.values():
        swapped = [spec.values.index(spec.mirror.get(value, value)) for value in spec.values]
        order[spec.outputs] = spec.outputs.start + np.array(swapped)
        if twin := category.attributes.get(spec.mirror_of):
            order[spec.outputs], order[twin.outputs] = order[twin.outputs].copy(), order[spec.outputs].copy()
    return order


def target_shares(targets: NDArray[np.float32], category: Category) -> NDArray[np.float32]:
    """[N, 2, width] to [N, width]: how much each object is an example of each value. A list label is shared out."""
    shares = np.zeros_like(targets[:, 0])
    for spec in category.attributes.values():
        allowed, soft = np.moveaxis(targets[:, :, spec.outputs], 1, 0)
        listed = allowed / allowed.sum(1, keepdims=True).clip(1)
        # What another attribute implies is too coarse to count as an example of a number.
        shares[:, spec.outputs] = np.where(soft.any(1, keepdims=True) | bool(spec.number), soft, listed)
    return shares


def value_counts(records: Iterable[Record], taxonomy: Taxonomy) -> NDArray[np.float64]:
    """[categories, width]: the number of examples of each value."""
    targets = defaultdict(list)
    for record in records:
        if category := taxonomy.category_of(record.label):
            targets[category].append(target_vectors(record, category, taxonomy.width))
    counts = np.zeros((len(taxonomy.categories), taxonomy.width))
    for category, vectors in targets.items():
        counts[category.index] = target_shares(np.stack(vectors), category).sum(0, np.float64)
    return counts


def rarities(targets: NDArray[np.float32], category: Category) -> NDArray[np.float64]:
    """For each object, how many times commoner an attribute's commonest value is than its own, at the most."""
    shares, ratios = target_shares(targets, category), np.ones(len(targets))
    # The value that another attribute depends on needs its many examples.
    conditions = {name for spec in category.attributes.values() for name in spec.only_if}
    for spec in category.attributes.values():
        if not (spec.name in conditions or spec.number or spec.gate):
            own, (allowed, soft) = shares[:, spec.outputs], np.moveaxis(targets[:, :, spec.outputs], 1, 0)
            seen = own.sum(0)
            alike = np.where(soft.any(1), soft @ seen, allowed @ seen)
            ratios = np.maximum(ratios, own.any(1) * seen.max() / alike.clip(1))
    return ratios
