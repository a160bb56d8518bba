"""A record's labels as vectors in the taxonomy's layout."""

import numpy as np
from numpy.typing import NDArray

from attr_perception.datasets.labels import labels_of
from attr_perception.datasets.records import Record
from attr_perception.taxonomy import Category, Taxonomy


def target_vectors(record: Record, category: Category, width: int) -> NDArray[np.float32]:
    """[2, width]: row 0 is 1 at each value that a person's label allows; row 1 is a teacher's distribution."""
    target = np.zeros((2, width), np.float32)
    for label in labels_of(record, category):
        allowed, soft = target[:, label.spec.outputs]
        allowed[:] = [value in label.allowed for value in label.spec.values]
        soft[:] = [label.soft.get(value, 0) for value in label.spec.values]
        soft /= max(soft.sum(), 1e-9)
    return target


def mirror_order(category: Category, width: int) -> NDArray[np.intp]:
    """Indexing a target with this swaps its mirror pairs."""
    order = np.arange(width)
    for spec in category.attributes.values():
        swapped = [spec.values.index(spec.mirror.get(value, value)) for value in spec.values]
        order[spec.outputs] = spec.outputs.start + np.array(swapped)
    return order


def value_counts(records: list[Record], weights: NDArray[np.float64], taxonomy: Taxonomy) -> NDArray[np.float64]:
    """[categories, width]: the weighted number of examples of each value. A list label is shared out."""
    counts = np.zeros((len(taxonomy.categories), taxonomy.width))
    for record, weight in zip(records, weights, strict=True):
        category = taxonomy.category_of(record.label)
        for label in labels_of(record, category) if category else ():
            shares = label.soft or dict.fromkeys(label.allowed, 1.0)
            total = max(sum(shares.values()), 1e-9)
            for value, share in shares.items():
                assert category
                counts[category.index, label.spec.outputs.start + label.spec.values.index(value)] += (
                    weight * share / total
                )
    return counts


def rarity(record: Record, category: Category, counts: NDArray[np.float64]) -> float:
    """How many times commoner its attribute's commonest value is than the object's rarest label."""
    ratios = [1.0]
    # The value that another attribute depends on needs its many examples.
    conditions = {name for spec in category.attributes.values() for name in spec.only_if}
    for label in labels_of(record, category):
        if label.allowed and label.spec.name not in conditions:
            seen = counts[category.index, label.spec.outputs]
            ratios.append(seen.max() / max(sum(seen[label.spec.values.index(value)] for value in label.allowed), 1))
    return max(ratios)
