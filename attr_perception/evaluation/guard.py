"""Whether a model may take its parent's place."""

from collections import Counter
from collections.abc import Iterator

from attr_perception.evaluation.changes import Changes, Results, interval_text, is_right, is_worse
from attr_perception.schema import fold
from attr_perception.taxonomy import Taxonomy

MARGIN = 0.01


def objections(changes: Changes, taxonomy: Taxonomy) -> Iterator[str]:
    """Surely fewer right answers; or surely more wrong ones, with less than the attribute's precision."""
    precisions = {f"{fold(each.name)}.{fold(spec.name)}": spec.precision for each, spec in taxonomy.attributes()}
    for name, rows in changes.by_drive().items():
        right = {row["attribute"]: row["b"] for row in rows if row["measure"] == "right"}
        for row in (row for row in rows if is_worse(row, MARGIN)):
            key = row["attribute"]
            if row["measure"] == "right" or right[key] < precisions[key] * (right[key] + row["b"]):
                yield f"{name}: {key} is worse ({row['measure']}: {interval_text(row)} points)"


def guarded_objections(name: str, before: Results, after: Results, taxonomy: Taxonomy) -> Iterator[str]:
    """A value with a floor in the taxonomy, such as `green`, may not be published wrongly even once more."""
    guarded = {
        (f"{fold(category.name)}.{fold(spec.name)}", value)
        for category, spec in taxonomy.attributes()
        for value in spec.min_confidence
    }
    old, new = (
        Counter(
            (key, value)
            for entry in results
            for key, (value, truth) in entry["answers"].items()
            if (key, value) in guarded and not is_right(value, truth, None)
        )
        for results in (before, after)
    )
    for key, value in new - old:
        yield f"{name}: {key} is wrongly `{value}` {new[key, value]} times, and was {old[key, value]} times"
