"""Asks a teacher about the objects that lack a label, and writes its answers with contact sheets."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attr_perception.datasets.coco import MODEL_LABELLED
from attr_perception.datasets.records import Record, pictures_of
from attr_perception.errors import InputError
from attr_perception.files import atomic_output
from attr_perception.objects import Instance
from attr_perception.schema import find_name, fold
from attr_perception.taxonomy import AttributeSpec, Category, Taxonomy
from attr_perception.training.labelling.answers import Answers
from attr_perception.training.labelling.encoder import cut_out
from attr_perception.training.labelling.sheets import TILE, spread, write_sheet
from attr_perception.training.labelling.teachers import Asked, Teacher, View

log = logging.getLogger(__name__)


class Selection(NamedTuple):
    """Which objects a teacher is asked about, and which of its answers are kept."""

    min_pixels: int
    min_visible: float
    min_probability: float | None
    limit: int | None


class Labeller:
    """Adds model labels to the records of a COCO file, and writes it to `out`."""

    def __init__(self, taxonomy: Taxonomy, out: Path) -> None:
        self._taxonomy, self._out = taxonomy, out
        self._labelled: defaultdict[AttributeSpec, list[Record]] = defaultdict(list)
        self.work = out.with_name(f"{out.name}.work")

    def unlabelled(self, records: Sequence[Record], asked: Asked) -> list[Record]:
        """Those to ask about. Their earlier soft labels for these attributes are taken away."""
        wanted = []
        for record in records:
            category = self._taxonomy.category_of(record.label)
            specs = asked[category] if category else ()
            for spec in specs:
                record.soft_labels.pop(spec.name, None)
            wanted += [record] * any(_candidates(record, spec) for spec in specs)
        if not wanted:
            raise InputError("no object lacks an attribute that the teacher can label")
        self._labelled.update({spec: [] for specs in asked.values() for spec in specs})
        self.work.mkdir(parents=True, exist_ok=True)
        return wanted

    def ask(self, teacher: Teacher, records: Sequence[Record], selection: Selection) -> None:
        for record, opinion in teacher.opinions(_views(records, selection)):
            for spec, probabilities in opinion.items():
                candidates = _candidates(record, spec) if _applies(record, spec) else []
                odds = {value: float(probabilities[spec.values.index(value)]) + 1e-30 for value in candidates}
                if odds and (
                    spec.number or max(odds.values()) >= (selection.min_probability or 0) * sum(odds.values())
                ):
                    total = sum(odds.values())
                    record.soft_labels[spec.name] = {value: round(each / total, 4) for value, each in odds.items()}
                    self._labelled[spec].append(record)
        count = len(set().union(*self._labelled.values()))
        log.info("%s: %d objects model-labelled, %d left as they were", self._out, count, len(records) - count)

    def take(self, answers: Answers) -> None:
        """An answer that allows every value says that none can be told, which is taught as even odds."""
        for record, by_name in answers.items():
            category = self._taxonomy.category_of(record.label)
            for name, values in by_name.items():
                assert category
                spec = category.attributes[name]
                is_blind = len(set(values)) == len(spec.values)
                if kept := [value for value in _candidates(record, spec) if value in values]:
                    record.soft_labels[name] = dict.fromkeys(kept, round(1 / len(kept), 4) if is_blind else 1)
                    self._labelled[spec].append(record)

    def write(self, document: Any, records: Sequence[Record], pictures: Sequence[Path], only_labelled: bool) -> None:
        for image, path in zip(document["images"], pictures, strict=True):
            image["file_name"] = os.path.relpath(path.parent.resolve() / path.name, self._out.parent)
        for annotation, record in zip(document["annotations"], records, strict=True):
            annotation.pop(MODEL_LABELLED, None)
            if record.soft_labels:
                annotation[MODEL_LABELLED] = record.soft_labels
        if only_labelled:
            document["annotations"] = [each for each in document["annotations"] if MODEL_LABELLED in each]
        with atomic_output(self._out, overwrite=True) as draft:
            draft.write_text(json.dumps(document))
        for category, spec in self._taxonomy.attributes():
            sheet = self.work / f"{category.name}.{spec.name}.png".replace("/", "_")
            sheet.unlink(missing_ok=True)
            if spec in self._labelled:
                _review(spec, self._labelled[spec], sheet)


def asked_attributes(
    taxonomy: Taxonomy, names: Sequence[str] | None, able: Callable[[Category, AttributeSpec], bool], lack: str
) -> Asked:
    """Those of `names`, or else all, that a teacher is `able` to label. `lack` says what the others are without."""
    asked = {
        category: [
            spec
            for spec in category.attributes.values()
            if able(category, spec) and (not names or find_name(spec.name, names))
        ]
        for category in taxonomy.categories.values()
    }
    for name in names or ():
        if not find_name(name, (spec.name for specs in asked.values() for spec in specs)):
            raise InputError(f"no attribute '{name}' has {lack}")
    return asked


def _views(records: Sequence[Record], selection: Selection) -> Iterator[View]:
    room = selection.limit or len(records)
    for rgb, instances in pictures_of(records):
        chosen = [pair for pair in instances.items() if _readable(pair[1], selection)][:room]
        yield rgb, dict(chosen)
        if not (room := room - len(chosen)):
            return


def _human(record: Record, name: str) -> tuple[str, ...]:
    return record.attributes.get(find_name(name, record.attributes) or "", ())


def _candidates(record: Record, spec: AttributeSpec) -> list[str]:
    """The values that the teacher may choose among; none where a person chose one, or one that the taxonomy lacks."""
    human = _human(record, spec.name)
    if len(human) == 1 or not all(find_name(value, spec.values) for value in human):
        return []
    allowed = human or spec.label_allows.get(fold(record.label), spec.values)
    return [value for value in spec.values if find_name(value, allowed)]


def _applies(record: Record, spec: AttributeSpec) -> bool:
    return all(
        [fold(value)] == list(map(fold, _human(record, name))) or record.soft_labels.get(name, {}).get(value, 0) > 0.5
        for name, value in spec.only_if.items()
    )


def _readable(instance: Instance, selection: Selection) -> bool:
    x0, y0, x1, y1 = instance.box
    area = (x1 - x0) * (y1 - y0)
    visible = area if instance.mask is None else np.count_nonzero(instance.mask)
    return bool(visible >= max(selection.min_pixels, selection.min_visible * area))


def _review(spec: AttributeSpec, records: Sequence[Record], path: Path) -> None:
    """A row for each value, from the teacher's surest example to its least sure."""
    ranked: dict[str, list[tuple[float, Record]]] = {value: [] for value in spec.values}
    for record in records:
        value, probability = max(record.soft_labels[spec.name].items(), key=lambda item: item[1])
        ranked[value].append((probability, record))
    rows = {}
    for value, examples in ranked.items():
        examples.sort(key=lambda example: -example[0])
        rows[f"{value} ({len(examples)})"] = [
            (cut_out(rgb, instance, TILE), f"#{record.id}  {record.soft_labels[spec.name][value]:.2f}")
            for place in spread(len(examples))
            for rgb, instances in pictures_of([examples[place][1]])
            for record, instance in instances.items()
        ]
    with atomic_output(path, overwrite=True) as draft:
        write_sheet(draft, rows)
    log.info("%s: %s", path, ", ".join(rows))
