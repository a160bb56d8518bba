"""The check before training: label counts, unknown values and missing images."""

from collections import Counter, defaultdict

from attr_perception.errors import InputError
from attr_perception.records import Record
from attr_perception.taxonomy import Taxonomy, find_name
from attr_perception.training.targets import labels_of

_SHOWN = 12


def check_dataset(name: str, records: list[Record], taxonomy: Taxonomy) -> str:
    """A report on the dataset. Missing images and values that the taxonomy lacks are an error."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    unmapped: Counter[str] = Counter()
    extra: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for record in records:
        category = taxonomy.category_of(record.label)
        if category is None:
            unmapped[record.label] += 1
            continue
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


def _listing(counts: Counter[str]) -> str:
    rest = f", and {len(counts) - _SHOWN} more" if len(counts) > _SHOWN else ""
    return ", ".join(f"{name} {count}" for name, count in counts.most_common(_SHOWN)) + rest
