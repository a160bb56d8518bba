"""A record's labels in a taxonomy's words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

from attr_perception.datasets.records import Record
from attr_perception.scale import Scale
from attr_perception.schema import find_name, fold
from attr_perception.taxonomy import AttributeSpec, Category


@dataclass(frozen=True)
class Label:
    """What a record says of one attribute."""

    spec: AttributeSpec
    allowed: tuple[str, ...]
    """A person's label: one of these values."""
    soft: dict[str, float]
    """A teacher's label."""
    unknown: tuple[str, ...]
    """Values in the file that the taxonomy lacks."""
    number: float | None = None
    """A person's label of a numeric attribute. `allowed` then has the marks within tolerance of it."""

    @property
    def certain(self) -> tuple[str, ...]:
        """One of these is right: those that a model has named with probability 1, or else the person's."""
        return tuple(value for value, probability in self.soft.items() if probability == 1) or self.allowed


def labels_of(record: Record, category: Category) -> Iterator[Label]:
    given = {fold(name): values for name, values in record.attributes.items()}
    soft_labels = {fold(name): odds for name, odds in record.soft_labels.items()}
    for spec in category.attributes.values():
        values, odds = given.get(fold(spec.name), ()), soft_labels.get(fold(spec.name), {})
        if not values and not odds:
            continue
        if spec.number and values:
            yield _number_label(spec, spec.number, values)
            continue
        known = {value: find_name(value, spec.values) for value in (*values, *odds)}
        allowed = tuple(name for value in values if (name := known[value]))
        soft = {name: odds[value] for value in odds if (name := known[value]) and (not allowed or name in allowed)}
        yield Label(spec, allowed, soft, tuple(value for value, name in known.items() if name is None))


def _number_label(spec: AttributeSpec, scale: Scale, texts: tuple[str, ...]) -> Label:
    number = scale.parse("|".join(texts))
    if number is None:
        return Label(spec, (), {}, ("|".join(texts),))
    return Label(spec, tuple(compress(spec.values, scale.within(number, scale.tolerance))), {}, (), number)
